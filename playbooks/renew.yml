---
# Written by `make docs` from roles/renew/meta/about.yml. Edit that file.
- name: Renew what is due, and restart what needs it
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.renew
        rolespec_validate: false
