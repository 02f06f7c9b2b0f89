---
# Written by `make docs` from roles/check/meta/about.yml. Edit that file.
- name: Report every certificate and pending restart
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.check
        rolespec_validate: false
