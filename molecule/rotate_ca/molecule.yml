---
# Each CA is replaced.
platforms:
  - name: stacked
