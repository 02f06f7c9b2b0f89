---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
galaxy_info:
  author: The day2.kubeadm contributors
  description: Take named hosts, alive or dead, out of the cluster
  license: GPL-3.0-or-later
  min_ansible_version: '2.16'
allow_duplicates: true
