---
# Written by `make docs` from roles/replace_member/meta/about.yml. Edit that file.
- name: Rebuild one etcd member from its peers
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.replace_member
        rolespec_validate: false
