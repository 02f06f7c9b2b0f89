---
summary: Restart components that run with outdated files, and provide the handler topic `day2 restart`
takes: [host, waits, draining, roll, turns, defer]
changes: The role installs the files that the module cert_renew has prepared with its option stage.
restarts: Each process that has not loaded the files that are on disk, one host at a time.
playbook: false
