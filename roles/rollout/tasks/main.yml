---
- name: Restart what is stale
  tags: [day2_rollout]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: rollout

    - name: Plan, roll one host at a time, and record the outcome for upgrades
      ansible.builtin.import_tasks: run.yml
