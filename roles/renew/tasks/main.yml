---
- name: Renew what is due
  tags: [day2_renew]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [renew]

    - name: Stage, then roll
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
