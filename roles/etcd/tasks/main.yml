---
- name: Keep etcd's certificates and flags right
  tags: [day2_etcd]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [etcd]

    - name: Stage etcd's certificates that are due
      ansible.builtin.import_role:
        name: day2.kubeadm.renew
        tasks_from: stage

    - name: Stage etcd's flags
      ansible.builtin.import_tasks: flags.yml

    - name: Roll, one host at a time
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
