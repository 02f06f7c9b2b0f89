---
- name: Remove hosts from the cluster
  tags: [day2_remove]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: remove

    - name: Drain, stop, remove and wipe each host
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
