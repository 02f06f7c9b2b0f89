---
# The same flags, with one control-plane host.
platforms:
  - name: single
verifier:
  directory: ../flags/tests
