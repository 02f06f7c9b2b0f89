---
# Written by `make docs` from roles/defrag/meta/about.yml. Edit that file.
- name: Defragment the etcd members that would gain
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.defrag
        rolespec_validate: false
