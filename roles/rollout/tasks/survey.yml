---
- name: survey | Find what the turn would do, and refuse what would break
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
    api_servers: "{{ __day2.api_servers }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    parallel: "{{ not __day2.takes_turn }}"
    survey: true
  check_mode: true
  diff: false
  changed_when: false
  when: __day2_owed.work | default(false)
