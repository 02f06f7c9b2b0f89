---
# The tests of flags, with one control-plane host.
platforms:
  - name: single
verifier:
  directory: ../flags/tests
