---
# What check says as a pipeline's gate, and in an incident.
platforms:
  - name: stacked
