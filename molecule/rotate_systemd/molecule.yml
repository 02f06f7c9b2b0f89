---
# etcd's CA is replaced, with etcd under systemd.
platforms:
  - name: kubespray
verifier:
  directory: ../rotate_ca/tests
  options:
    k: etcd
