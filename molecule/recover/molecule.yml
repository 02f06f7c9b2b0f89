---
# An expired cluster comes back.
platforms:
  - name: stacked
