---
- name: Defragment the etcd members that would gain
  tags: [day2_defrag]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: defrag

    - name: Compact, defragment the followers and then the leader, and clear NOSPACE
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
