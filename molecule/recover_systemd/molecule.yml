---
# The tests of recover, with etcd under systemd.
platforms:
  - name: kubespray
verifier:
  directory: ../recover/tests
