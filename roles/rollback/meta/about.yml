---
summary: Put back the files that an earlier run changed
takes: [host, rollback, waits, draining, roll, turns, persist]
changes: The files that the earlier run replaced, and the kubeadm-config ConfigMap.
restarts: Each process that loads one of those files, one host at a time.
undo: Run the original playbook again.
playbook:
  name: Put back what one run changed
