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

    - name: Stage, then roll
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
