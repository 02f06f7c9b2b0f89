---
summary: Take named hosts, alive or dead, out of the cluster
takes: [host, removal, waits, draining, turns]
changes: >-
  etcd's members and the Nodes. A live host is drained, and loses its keys, etcd's data, the state folder and the timer.
restarts: Each API server that has the URL of a removed etcd member, one at a time.
undo: There is no way back. The playbook join adds the wiped host anew.
playbook:
  name: Remove hosts from the cluster
