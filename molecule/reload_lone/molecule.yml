---
# The tests of reload, with one control-plane host.
platforms:
  - name: lone
verifier:
  directory: ../reload/tests
