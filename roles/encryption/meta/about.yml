---
summary: Turn encryption at rest on or off, or replace the encryption key
takes: [host, encryption, waits, draining, roll, turns, persist]
changes: >-
  The API servers' encryption file and the flag that names it. The role rewrites every object that the file covers,
  and then compacts and defragments etcd.
restarts: Each API server once in each stage, one host at a time.
undo: >-
  Run the role with `day2_encryption` set to `enabled` or `disabled`. The playbook `rollback` refuses to undo a stage.
playbook:
  name: Turn encryption at rest on or off, or replace its key
