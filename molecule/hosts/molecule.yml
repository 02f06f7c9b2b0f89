---
# The first host of a hardened cluster is lost and replaced, and a worker leaves and joins.
platforms:
  - name: roomy
