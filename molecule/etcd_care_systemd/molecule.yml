---
# The tests of etcd_care, with etcd and Kubespray's events cluster under systemd.
platforms:
  - name: kubespray
verifier:
  directory: ../etcd_care/tests
