---
# Put your own hosts here.
kube_control_plane:
  hosts:
    cp1: {ansible_host: 192.0.2.11}
    cp2: {ansible_host: 192.0.2.12}
    cp3: {ansible_host: 192.0.2.13}
etcd:
  children:
    kube_control_plane:
kube_node:
  hosts:
    w1: {ansible_host: 192.0.2.101}
