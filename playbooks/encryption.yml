---
# Written by `make docs` from roles/encryption/meta/about.yml. Edit that file.
- name: Turn encryption at rest on or off, or replace its key
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.encryption
        rolespec_validate: false
