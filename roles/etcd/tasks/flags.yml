---
- name: flags | Stage the flags of an etcd that the kubelet runs
  day2.kubeadm.static_pod_reconcile:
    component: etcd
    extra_args: "{{ __day2.flags.etcd.extra_args }}"
    extra_envs: "{{ __day2.flags.etcd.extra_envs }}"
    allow_unsafe_flags: "{{ __day2.flags.etcd.allow_unsafe_flags }}"
    kubespray: "{{ __day2.flags.etcd.kubespray }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    stage: true
    stage_id: "{{ __day2.run_id }}"
  when:
    - "'etcd' in __day2.flags"
    - __day2_staged.components.etcd.is_pod | default(false)

- name: flags | Stage the flags of each etcd that systemd runs
  day2.kubeadm.etcd_env_reconcile:
    unit: "{{ __day2_unit }}"
    extra_args: "{{ __day2.flags[__day2_unit].extra_args }}"
    extra_envs: "{{ __day2.flags[__day2_unit].extra_envs }}"
    allow_unsafe_flags: "{{ __day2.flags[__day2_unit].allow_unsafe_flags }}"
    kubespray: "{{ __day2.flags[__day2_unit].kubespray }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    stage: true
    stage_id: "{{ __day2.run_id }}"
  loop: "{{ __day2.flagged.etcd }}"
  loop_control:
    loop_var: __day2_unit
  when: not __day2_staged.components[__day2_unit].is_pod | default(true)
