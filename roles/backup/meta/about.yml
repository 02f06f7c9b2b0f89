---
summary: Make one encrypted archive of etcd's data and the cluster's keys
takes: [host, backup, recipients, archives, waits]
changes: >-
  The role writes an archive on the controller, and installs the program age on the host that assembles the archive.
restarts: Nothing.
undo: There is nothing to undo.
playbook:
  name: Make an encrypted archive of etcd and its keys
