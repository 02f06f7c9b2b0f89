---
- name: Rebuild one etcd member from its peers
  tags: [day2_replace_member]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: replace_member

    - name: Remove the member, add it as a learner, and promote it
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
