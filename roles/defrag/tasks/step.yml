---
- name: step | One host at a time, take the step {{ __day2_step }}
  day2.kubeadm._defrag:
    step: "{{ __day2_step }}"
    force: "{{ __day2.force_defrag }}"
    allow_downtime: "{{ __day2.restart.allow_downtime }}"
    api_servers: "{{ __day2.api_servers }}"
    timeout: "{{ __day2.restart.timeout }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
