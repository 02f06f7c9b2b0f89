---
# Certificates are renewed on a live cluster.
platforms:
  - name: stacked
