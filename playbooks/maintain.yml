---
# Written by `make docs` from roles/maintain/meta/about.yml. Edit that file.
- name: Patch and reboot the hosts, one after another
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.maintain
        rolespec_validate: false
