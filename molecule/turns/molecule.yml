---
# What a turn decides, records and says when others interfere.
platforms:
  - name: stacked
