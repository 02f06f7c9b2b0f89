---
# Encryption at rest is turned on, rotated and turned off under load.
platforms:
  - name: balanced
