---
# The service-account key and the CA are replaced under a workload.
platforms:
  - name: balanced
