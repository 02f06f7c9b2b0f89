---
# A preview refuses the settings with which a program would not start.
platforms:
  - name: single
