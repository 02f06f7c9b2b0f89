---
- name: Set up unattended renewal
  tags: [day2_timer]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: timer

    - name: Install or remove the timer
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
