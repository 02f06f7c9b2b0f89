---
summary: Report certificates, pending restarts, health problems, the last backup, and differences from the inventory
takes: [host, due, report, cluster_name, upgrade, programs]
changes: Nothing on any host. The role prints a table, and writes the report files on the controller.
restarts: Nothing.
undo: There is nothing to undo.
playbook:
  name: Report every certificate and pending restart
