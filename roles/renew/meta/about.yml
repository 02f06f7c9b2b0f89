---
summary: Renew certificates that expire soon, and restart the components that use them
takes: [host, due, renewal, csr, waits, draining, roll, turns, defer, persist]
changes: Certificates and kubeconfigs that expire soon, lack a wanted SAN or were deleted. The role never applies flags.
restarts: Each process that has not loaded the files that are on disk, one host at a time.
playbook:
  name: Renew what is due, and restart what needs it
