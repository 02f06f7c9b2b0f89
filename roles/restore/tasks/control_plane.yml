---
- name: control_plane | Read where this host stands
  day2.kubeadm._restore:
    step: observe
    api_servers: "{{ __day2.api_servers }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
  register: __day2_look
  when: __day2.takes_turn

- name: control_plane | Verify the archive, and decide  # noqa: run-once[task] it needs the linear strategy
  day2.kubeadm._open_archive:
    archive: "{{ __day2.restore.archive }}"
    identity: "{{ __day2.restore.identity }}"
    confirm: "{{ __day2.restore.confirm }}"
    force: "{{ __day2.restore.force }}"
    leave_out: "{{ __day2.restore.leave_out }}"
    looks: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '__day2_look'))) }}"
  run_once: true
  register: __day2_opened

- name: control_plane | Rehearse the restore into a side folder
  day2.kubeadm._restore:
    step: rehearse
    clusters: "{{ __day2_opened.clusters[inventory_hostname] }}"
    plan: "{{ __day2_opened.plan }}"
    sealed: "{{ __day2_opened.sealed[inventory_hostname] }}"
    old_tokens: "{{ __day2.restore.old_tokens }}"
    allow_unsafe_flags: "{{ __day2.restart.allow_unsafe_flags }}"
    is_urgent: "{{ __day2_opened.is_urgent }}"
    timeout: "{{ __day2.restart.timeout }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
  throttle: "{{ __day2_opened.at_once }}"
  when: __day2_opened.acts and __day2.takes_turn

- name: control_plane | Stop if a host has refused, and delete what the others have rehearsed
  day2.kubeadm._restore:
    step: discard
    plan: "{{ __day2_opened.plan }}"
    timeout: "{{ __day2.restart.timeout }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
  when: __day2_opened.acts and __day2.takes_turn

- name: control_plane | Say what would be lost
  day2.kubeadm._restore:
    step: losses
    since: "{{ __day2_opened.since }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
  when: ansible_check_mode and inventory_hostname == __day2_opened.reader

- name: control_plane | Stop everything, swap the data, start it in order, and hear the witnesses
  ansible.builtin.include_tasks:
    file: step.yml
    apply:
      tags: [always]
      any_errors_fatal: true
      ignore_errors: false
      ignore_unreachable: false
  loop: [mark, stop, swap, start_etcd, start_the_rest, wait_until_healthy, publish, smoke_test]
  loop_control:
    loop_var: __day2_step
  when: __day2_opened.acts and __day2.takes_turn and not ansible_check_mode
