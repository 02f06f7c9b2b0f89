---
summary: Bring back a cluster whose certificates have expired
takes: [host, due, renewal, csr, waits, draining, roll, turns, persist]
changes: Every certificate that has expired or expires soon, including those of the kubelets.
restarts: If etcd has no quorum, the whole control plane at once. Otherwise one host at a time, like the role renew.
undo: An expired certificate is never put back.
playbook:
  name: Bring back a cluster whose certificates have expired
