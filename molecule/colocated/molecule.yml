---
# systemd etcd on the control-plane hosts.
platforms:
  - name: colocated
