---
- name: Put back what one run changed
  tags: [day2_rollback]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: rollback

    - name: List the runs that left backups
      day2.kubeadm.cert_check:
        controller: {for_role: true}

    - name: Pick the run, and undo it with the same gates
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
