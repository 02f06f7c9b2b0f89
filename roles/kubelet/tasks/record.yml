---
# It needs no variable of the kubelet, only the settings of a role that restarts something.
- name: record | Have each node report what its kubelet runs with
  day2.kubeadm._kubelet:
    stage: false
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
  when: __day2.records_kubelet

- name: record | Record what they share in kubelet-config
  day2.kubeadm._kubelets:
    step: record
    # A restore rewinds every field, and not only ours.
    all_fields: "{{ 'restore' in __day2.parts }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    roll: "{{ __day2.roll }}"
  delegate_to: "{{ __day2_prover }}"
  loop: "{{ __day2.control_plane }}"
  loop_control:
    loop_var: __day2_prover
  when: __day2.records_kubelet
