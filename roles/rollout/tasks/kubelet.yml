---
- name: kubelet | Have a control-plane host approve its request, and prove it
  day2.kubeadm._kubelets:
    step: turn
    timeout: "{{ __day2.restart.timeout }}"
    allow_unsafe_flags: "{{ __day2.restart.allow_unsafe_flags }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    roll: "{{ __day2.roll }}"
  delegate_to: "{{ __day2_prover }}"
  loop: "{{ __day2.control_plane }}"
  loop_control:
    loop_var: __day2_prover
  register: __day2_proof

- name: kubelet | Go back, and no further
  when: __day2_proof.results[-1].trouble != ''
  vars:
    # No stage of a CA's rotation can be put back.
    __day2_undoes: "{{ 'rotate_ca' not in __day2.parts }}"
  block:
    - name: kubelet | Undo the turn
      day2.kubeadm.component_restart:
        components: []
        undo_run: "{{ __day2.run_id }}"
        timeout: "{{ __day2.restart.timeout }}"
        api_servers: "{{ __day2.api_servers }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
        roll: back
      when: __day2_undoes | bool

    - name: kubelet | Stop
      ansible.builtin.fail:
        msg: >-
          {{ __day2_proof.results[-1].trouble }}
          {{ 'The change was rolled back on' if __day2_undoes | bool else 'The change stays on' }}
          {{ inventory_hostname }}, and no later turn is taken. Correct the cause, then run again.
