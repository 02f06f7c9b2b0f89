---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
galaxy_info:
  author: The day2.kubeadm contributors
  description: Do kubelet, and then renew, etcd, control_plane and discovery with one roll
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
allow_duplicates: true
