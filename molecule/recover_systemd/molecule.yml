---
# The same recovery, with etcd under systemd.
platforms:
  - name: kubespray
verifier:
  directory: ../recover/tests
