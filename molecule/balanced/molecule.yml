---
# Rolls behind real balancers, with a workload and other users of our files.
platforms:
  - name: balanced
