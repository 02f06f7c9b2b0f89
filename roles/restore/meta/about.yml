---
summary: Restore the whole cluster from a backup archive
takes: [host, archive, restore, backup, recipients, waits, persist]
changes: >-
  The data of every etcd member, and kubeadm's ConfigMaps. The role adds the keys that the restored data needs to the
  API servers' files, and rewrites the data under the current encryption key.
restarts: >-
  etcd and the control plane all at once, and every kubelet. If the encryption key has changed since the backup, each
  API server restarts once more.
undo: >-
  If the cluster still serves, the run first makes an archive of it, which can be restored. The old data is also kept
  beside the new.
playbook:
  name: Put the whole cluster back to an archive
