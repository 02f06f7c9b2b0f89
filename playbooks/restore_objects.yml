---
# Written by `make docs` from roles/restore_objects/meta/about.yml. Edit that file.
- name: Bring chosen objects back from an archive
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.restore_objects
        rolespec_validate: false
