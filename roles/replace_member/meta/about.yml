---
summary: Rebuild one etcd member from its peers
takes: [host, member, waits, draining]
changes: The member's data and id, and its flags initial-cluster and initial-cluster-state.
restarts: The member. With stacked etcd, also the control plane and the kubelet on the member's host.
undo: There is no way back. The old data is kept beside the new.
playbook:
  name: Rebuild one etcd member from its peers
