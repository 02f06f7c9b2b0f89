---
summary: Defragment the etcd members that have unused space, and clear the NOSPACE alarm
takes: [host, defrag, waits]
changes: The members' database files. etcd is compacted first if it is full, or if day2_force_defrag is set.
restarts: Nothing. The members pause, one at a time, while they are defragmented.
undo: There is nothing to undo.
playbook:
  name: Defragment the etcd members that would gain
