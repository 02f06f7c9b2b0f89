---
- name: Put back what one run changed
  # Kubespray's groups, under their present and legacy names. Unlike a list, a pattern does not warn of absent ones.
  hosts: ~(kube_control_plane|kube-master|kube[_-]node|calico[_-]rr|etcd)$
  become: true
  gather_facts: false
  roles:
    - role: day2.kubeadm.rollback
