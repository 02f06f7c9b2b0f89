---
- name: members | Defragment them
  block:
    - name: members | Compact, defragment the followers and then the leader, and clear NOSPACE
      ansible.builtin.include_tasks:
        file: step.yml
        apply:
          tags: [always]
      loop: [compact, followers, leaders, disarm]
      loop_control:
        loop_var: __day2_step
      when: __day2.takes_turn

  always:
    - name: members | Let other runs in again
      day2.kubeadm._defrag:
        step: end
      when: __day2.takes_turn
