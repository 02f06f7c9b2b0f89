---
- name: turns | Start a cluster that has no quorum
  ansible.builtin.include_tasks:
    file: revive.yml
    apply:
      tags: [always]
  when: __day2_plan.revive

# Every host includes every turn, and acts in its own. A condition here would shuffle the order.
- name: turns | Give each etcd and control-plane host its turn
  ansible.builtin.include_tasks:
    file: turn.yml
    apply:
      tags: [always]
  loop: "{{ __day2_plan.turns }}"
  loop_control:
    loop_var: __day2_turn_of

- name: turns | Restart the workers' kubelets, in batches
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
    api_servers: "{{ __day2.api_servers }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    roll: "{{ __day2.roll }}"
    parallel: true
  throttle: "{{ __day2.worker_batch }}"
  register: __day2_worker_turn
  when: __day2_plan.in_batch

- name: turns | Publish what was restarted
  ansible.builtin.set_fact:
    day2_restarted: "{{ day2_restarted | default([]) | union(__day2_worker_turn.restarted | default([])) }}"
  when: __day2_plan.in_batch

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

- name: turns | Record flags and SANs for upgrades
  day2.kubeadm._persist:
    roll: "{{ __day2.roll }}"
  when: __day2_owed.persists

- name: turns | Say what was done
  day2.kubeadm._summary:
    undo: "{{ __day2.undo }}"
  when:
    - __day2_plan.has_turn
    - not ansible_check_mode
