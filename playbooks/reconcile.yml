---
# Written by `make docs` from roles/reconcile/meta/about.yml. Edit that file.
- name: Bring the cluster in line with the inventory
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.reconcile
        rolespec_validate: false
