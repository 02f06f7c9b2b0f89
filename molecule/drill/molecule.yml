---
# The drill reads an archive through a real API server, and a restore keeps a way back.
platforms:
  - name: single
