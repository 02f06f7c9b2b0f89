---
# The timer, the lock, and an outside CA.
platforms:
  - name: stacked
