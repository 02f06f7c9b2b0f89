---
- name: Defragment the etcd members that would gain
  tags: [day2_defrag]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [defrag]

    - name: Compact what is full, defragment the followers and then the leader, and clear NOSPACE
      ansible.builtin.include_tasks:
        file: step.yml
        apply:
          tags: [always]
      loop: [compact, followers, leaders, disarm]
      loop_control:
        loop_var: __day2_step
      when: __day2.takes_turn

  always:
    - name: Let other runs in again
      day2.kubeadm._defrag:
        step: end
      when: __day2.takes_turn | default(false)
