---
# Things go wrong halfway.
platforms:
  - name: stacked
