---
# etcd's CA is replaced, with etcd under systemd on hosts of its own.
platforms:
  - name: kubespray
verifier:
  directory: ../rotate_ca/tests
  options:
    k: etcd
