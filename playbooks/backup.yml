---
# Written by `make docs` from roles/backup/meta/about.yml. Edit that file.
- name: Make an encrypted archive of etcd and its keys
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.backup
        rolespec_validate: false
