---
# Renewal with no restart of etcd or the API server, until the old certificates have really expired.
platforms:
  - name: balanced
