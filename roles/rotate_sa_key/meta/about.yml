---
summary: Replace the service-account signing key in stages
takes: [host, sa_key, workloads, waits, draining, roll, turns, persist]
changes: The files sa.key and sa.pub. The role deletes the Secret kubeadm-certs, which would still hold the old keys.
restarts: The API servers in each stage, and the controller-managers too in the stage `issue`, one host at a time.
undo: Run the stage `abort`, at any point before the stage `retire`.
playbook:
  name: Take one stage of the service-account key's rotation
