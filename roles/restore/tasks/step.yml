---
- name: step | On all hosts, take the step {{ __day2_step }}
  day2.kubeadm._restore:
    step: "{{ __day2_step }}"
    plan: "{{ __day2_opened.plan }}"
    sealed: "{{ __day2_opened.sealed[inventory_hostname] }}"
    old_tokens: "{{ __day2.restore.old_tokens }}"
    allow_unsafe_flags: "{{ __day2.restart.allow_unsafe_flags }}"
    api_servers: "{{ __day2.api_servers }}"
    timeout: "{{ __day2.restart.timeout }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
  when: __day2_step != 'publish'

- name: step | Give the cluster the CAs that have been replaced since the backup
  day2.kubeadm._ca_stage:
    step: publish
    family: "{{ __day2_ca.family }}"
    target: "{{ __day2_ca.target }}"
  loop: "{{ __day2_opened.cas }}"
  loop_control:
    loop_var: __day2_ca
    label: "{{ __day2_ca.family }}"
  when: __day2_step == 'publish' and inventory_hostname in __day2.control_plane[:1]
