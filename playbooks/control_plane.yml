---
# Written by `make docs` from roles/control_plane/meta/about.yml. Edit that file.
- name: Keep the control plane's flags right
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.control_plane
        rolespec_validate: false
