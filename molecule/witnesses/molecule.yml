---
# Changes with which everything gets ready, and something stops working.
platforms:
  - name: stacked
