---
summary: Replace a CA in stages, or extend its lifetime
takes: [host, rotation, workloads, serving, csr, waits, draining, roll, turns, persist]
changes: >-
  The CA's certificate and key, the certificates that the CA has issued, kubeconfigs, and the copies of the CA in the
  cluster's ConfigMaps.
restarts: In each stage, every process that loads one of those files, one host at a time.
undo: Run the stage `abort`, at any point before the stage `retire`.
playbook:
  name: Take one stage of a CA's replacement
