---
# Flags are applied, refused and rolled back.
platforms:
  - name: stacked
