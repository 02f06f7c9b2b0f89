---
# etcd's CA is replaced, with etcd under systemd on the control-plane hosts.
platforms:
  - name: colocated
verifier:
  directory: ../rotate_ca/tests
  options:
    k: etcd
