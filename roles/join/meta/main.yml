---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
galaxy_info:
  author: The day2.kubeadm contributors
  description: Add the inventory's hosts that the cluster lacks
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
allow_duplicates: true
