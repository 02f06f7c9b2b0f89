---
- name: flags | Stage the flags of the API server, controller-manager and scheduler
  day2.kubeadm.static_pod_reconcile:
    component: "{{ __day2_pod }}"
    extra_args: "{{ __day2.flags[__day2_pod].extra_args }}"
    extra_envs: "{{ __day2.flags[__day2_pod].extra_envs }}"
    extra_volumes: "{{ __day2.flags[__day2_pod].extra_volumes }}"
    required_flags: "{{ __day2.flags[__day2_pod].required_flags }}"
    allow_unsafe_flags: "{{ __day2.flags[__day2_pod].allow_unsafe_flags }}"
    graceful_shutdown: "{{ __day2.flags[__day2_pod].graceful_shutdown or omit }}"
    files: "{{ __day2.flags[__day2_pod].files }}"
    kubespray: "{{ __day2.flags[__day2_pod].kubespray }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    stage: true
    stage_id: "{{ __day2.run_id }}"
  loop: "{{ __day2.flagged.control_plane }}"
  loop_control:
    loop_var: __day2_pod
  # With no flags asked for, a manifest that an earlier step has found in order needs no call.
  when: __day2.flags[__day2_pod].asked or __day2_components[__day2_pod].is_amiss | default(true)
  register: __day2_flags

- name: flags | Bring the files that the flags name and this host lacks
  ansible.builtin.include_tasks:
    file: peer_files.yml
    apply:
      tags: [always]
  when: __day2_flags.results | selectattr('missing_files', 'defined') | list != []
