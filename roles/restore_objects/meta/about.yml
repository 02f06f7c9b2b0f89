---
summary: Bring chosen objects back from a backup archive into the running cluster
takes: [host, archive, objects, waits]
changes: >-
  Creates the chosen objects that the cluster lacks, and reserves each restored claim's volume for it again. Other
  objects that exist are left as they are.
restarts: Nothing.
undo: Delete the objects that the plan names. Deleting a claim releases its volume.
playbook:
  name: Bring chosen objects back from an archive
