---
# A hardened cluster goes from 1.32 to 1.34, by programs from the controller and then by packages, under traffic.
platforms:
  - name: old
