---
# Five members.
platforms:
  - name: five
