---
- name: kubelet | Have a control-plane host approve its request, and prove it
  day2.kubeadm._kubelets:
    step: turn
    timeout: "{{ __day2.restart.timeout }}"
    allow_unsafe_flags: "{{ __day2.restart.allow_unsafe_flags }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    roll: "{{ __day2.roll }}"
    parts: "{{ __day2.parts }}"
  delegate_to: "{{ __day2_prover }}"
  loop: "{{ __day2.control_plane }}"
  loop_control:
    loop_var: __day2_prover
  register: __day2_proof

- name: kubelet | Go back, and no further
  when: __day2_proof.results[-1].error != ''
  block:
    - name: kubelet | Undo the kubelet's change, and no other
      day2.kubeadm.component_restart:
        components: []
        undo_run: "{{ __day2.run_id }}"
        undo_component: kubelet
        timeout: "{{ __day2.restart.timeout }}"
        allow_unsafe_flags: "{{ __day2.restart.allow_unsafe_flags }}"
        api_servers: "{{ __day2.api_servers }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
        roll: back
      register: __day2_undone
      when: __day2_proof.results[-1].undoes

  always:
    - name: kubelet | Stop, and say what stays
      day2.kubeadm._kubelets:
        step: stop
        error: "{{ __day2_proof.results[-1].error }}"
        undone: "{{ __day2_undone is changed and __day2_undone is not failed }}"
