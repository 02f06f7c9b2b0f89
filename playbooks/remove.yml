---
# Written by `make docs` from roles/remove/meta/about.yml. Edit that file.
- name: Remove hosts from the cluster
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.remove
        rolespec_validate: false
