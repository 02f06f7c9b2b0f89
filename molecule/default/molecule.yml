---
# One renewal and a reboot, for other versions and for virtual machines.
platforms:
  - name: single
