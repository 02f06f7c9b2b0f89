---
summary: Add the inventory's hosts that the cluster lacks
takes: [host, programs, files, kubelet, serving, discovery, waits, draining, turns, persist]
changes: >-
  On a new host, the programs, keys and files of Kubernetes. In the cluster, etcd's members and the Nodes: those of a
  dead host with the new one's name are removed. The timers learn of the new hosts.
restarts: Nothing on the other hosts, unless an API server lacks the URL of an etcd member on a host of its own.
undo: A join that fails is taken back. The playbook remove takes out a host that has joined.
playbook:
  name: Add the hosts that the cluster lacks
