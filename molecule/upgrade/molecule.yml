---
# Release 1.0.0 and this one take turns on one cluster.
platforms:
  - name: single
