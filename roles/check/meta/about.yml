---
summary: Report the state of every certificate, pending restarts, health problems and differences between hosts
takes: [host, due, report]
changes: Nothing on any host. The role prints a table, and writes the report files on the controller.
restarts: Nothing.
undo: There is nothing to undo.
playbook:
  name: Report every certificate and pending restart
