---
- name: Add the hosts that the cluster lacks
  tags: [day2_join]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: join

    - name: Replace dead namesakes, and join each host
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
