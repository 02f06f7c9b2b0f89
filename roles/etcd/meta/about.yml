---
summary: Apply etcd's flags, and renew etcd's certificates
takes: [host, due, renewal, csr, etcd_flags, waits, draining, roll, turns, defer, persist]
changes: The certificates that etcd's CA has issued, and etcd's manifest or env files.
restarts: >-
  Once, each member that has not loaded the files that are on disk. An API server restarts too if its etcd client
  certificate or the etcd pod on its host has changed.
playbook:
  name: Keep etcd's certificates and flags right
