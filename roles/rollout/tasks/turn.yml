---
- name: turn | Gate, install, restart and prove {{ __day2_turn_of }}
  day2.kubeadm.component_restart:
    components: "{{ __day2_owed.components }}"
    dependents: "{{ __day2_owed.dependents }}"
    force: "{{ __day2_owed.force }}"
    flags: "{{ __day2_owed.flags }}"
    undo_run: "{{ __day2_owed.undo_run }}"
    stage_id: "{{ __day2.run_id }}"
    assume_changed: "{{ __day2_owed.paths }}"
    timeout: "{{ __day2.restart.timeout }}"
    drain_grace: "{{ __day2.restart.drain_grace }}"
    allow_downtime: "{{ __day2.restart.allow_downtime }}"
    allow_unsafe_flags: "{{ __day2.restart.allow_unsafe_flags }}"
    restart_policy: "{{ __day2.restart.restart_policy }}"
    fence: "{{ __day2.restart.fence }}"
    api_servers: "{{ __day2.api_servers }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    roll: "{{ __day2.roll }}"
    parallel: "{{ __day2_plan.in_batch }}"
  # Any other diff was shown when it was staged.
  diff: "{{ ansible_diff_mode and __day2_owed.undo_run != '' }}"
  throttle: "{{ __day2.worker_batch }}"
  register: __day2_turn
  when: __day2_plan.slot == __day2_turn_of

- name: turn | Publish what was restarted on {{ __day2_turn_of }}
  ansible.builtin.set_fact:
    day2_restarted: "{{ (day2_restarted | default([]) + __day2_turn.restarted | default([])) | unique }}"
  when: __day2_plan.slot == __day2_turn_of

- name: turn | Prove a kubelet's new configuration on {{ __day2_turn_of }}
  ansible.builtin.include_tasks:
    file: kubelet.yml
    apply:
      tags: [always]
  when:
    - __day2_plan.slot == __day2_turn_of and not ansible_check_mode and __day2_owed.undo_run == ''
    - __day2_turn.lasting.kubelet is defined and 'kubelet' in __day2_turn.restarted
