---
- name: turns | Start a cluster that has no quorum
  ansible.builtin.include_tasks:
    file: revive.yml
    apply:
      tags: [always]
  when: __day2_plan.revive

# Every host includes every turn, and acts in its own. A condition of its own would shuffle the order.
- name: turns | Give each etcd and control-plane host its turn
  ansible.builtin.include_tasks:
    file: turn.yml
    apply:
      tags: [always]
      any_errors_fatal: true
  loop: "{{ __day2_plan.turns }}"
  loop_control:
    loop_var: __day2_turn_of

- name: turns | Give the workers theirs
  ansible.builtin.include_tasks:
    file: turn.yml
    apply:
      tags: [always]
  loop: "{{ __day2_plan.batches }}"
  loop_control:
    loop_var: __day2_turn_of

- name: turns | Or give each its turn between day2_before_turn and day2_after_turn
  ansible.builtin.include_tasks:
    file: hooked.yml
    apply:
      tags: [always]
  loop: "{{ __day2_plan.hooked }}"
  loop_control:
    loop_var: __day2_turn_of

- name: turns | Prove that everything works
  day2.kubeadm._prove:
    timeout: "{{ __day2.restart.timeout }}"
    ignore: "{{ __day2_plan.not_ours }}"
    node_lease: "{{ __day2.turn.recovers or 'kubelet' in day2_restarted }}"
    roll: "{{ __day2.roll }}"
  when:
    - not ansible_check_mode
    - day2_restarted | length > 0 or __day2.turn.recovers

- name: turns | Keep Kubespray's master copies in step
  ansible.builtin.include_tasks:
    file: copies.yml
    apply:
      tags: [always]
  when: __day2_owed.copies | length > 0
