---
- name: finish | Have a control-plane host approve, prove and record
  day2.kubeadm._kubelets:
    step: roll
    timeout: "{{ __day2.restart.timeout }}"
    allow_unsafe_flags: "{{ __day2.restart.allow_unsafe_flags }}"
    persist: "{{ __day2.records_kubelet }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    roll: "{{ __day2.roll }}"
  delegate_to: "{{ __day2_prover }}"
  loop: "{{ __day2.control_plane }}"
  loop_control:
    loop_var: __day2_prover
