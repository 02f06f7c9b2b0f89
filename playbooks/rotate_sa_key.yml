---
# Written by `make docs` from roles/rotate_sa_key/meta/about.yml. Edit that file.
- name: Take one stage of the service-account key's rotation
  hosts: "{{ groups | day2.kubeadm._cluster_hosts }}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.rotate_sa_key
        rolespec_validate: false
