---
# Written by `make docs` from roles/discovery/meta/about.yml. Edit that file.
- name: Keep the discovery file
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.discovery
        rolespec_validate: false
      vars:
        __day2_discovery_default: true
