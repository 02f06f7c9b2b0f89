---
# What check says in an incident.
platforms:
  - name: stacked
