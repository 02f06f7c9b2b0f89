---
- name: prepare | Read where this host stands
  day2.kubeadm._ca_stage:
    step: observe
    family: "{{ __day2_family }}"
    receive: "{{ __day2_stage == 'trust' }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
  register: __day2_look

- name: prepare | Decide the move, or refuse it  # noqa: run-once[task] it needs the linear strategy
  day2.kubeadm._next_move:
    stage: "{{ __day2_stage }}"
    family: "{{ __day2_family }}"
    looks: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '__day2_look'))) }}"
  run_once: true
  register: __day2_move

- name: prepare | Stage it
  when:
    - not ansible_check_mode
    - __day2_move.hosts | length > 0
  block:
    - name: prepare | Make the new CA, and encrypt its key for each signing host  # noqa: run-once[task]
      day2.kubeadm._ca_stage:
        step: "{{ 'extend' if __day2_stage == 'extend' else 'create' }}"
        family: "{{ __day2_family }}"
        receivers: "{{ __day2_move.receivers | default(omit) }}"
        under_way: "{{ __day2_move.under_way | default(omit) }}"
        cert_file: "{{ __day2.rotation.cert_file or omit }}"
        key_file: "{{ __day2.rotation.key_file or omit }}"
        validity: "{{ __day2.rotation.validity or omit }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      delegate_to: "{{ __day2_move.maker | default(inventory_hostname) }}"
      run_once: true
      register: __day2_made
      when: __day2_move.maker is defined

    - name: prepare | Note the target
      ansible.builtin.set_fact:
        __day2_moves: "{{ __day2_moves + [{'family': __day2_family, 'target': __day2_target}] }}"
      vars:
        __day2_target: "{{ __day2_move.target | combine({'new': __day2_made.new | default(__day2_move.target.new)}) }}"

    - name: prepare | Stage this host's CA files, keys and kubeconfigs
      day2.kubeadm._ca_stage:
        step: move
        family: "{{ __day2_family }}"
        target: "{{ __day2_moves[-1].target }}"
        sealed: "{{ __day2_made.sealed[inventory_hostname] | default(omit) }}"
        extending: "{{ __day2_stage == 'extend' }}"
        stage: true
        stage_id: "{{ __day2.run_id }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      register: __day2_moved
      when: inventory_hostname in __day2_move.hosts

    - name: prepare | Stage the controller-manager's signer
      day2.kubeadm.static_pod_reconcile:
        component: kube-controller-manager
        extra_args: "{{ __day2_moved.manager_args }}"
        required_flags: false
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
        stage: true
        stage_id: "{{ __day2.run_id }}"
      when: __day2_moved.manager_args | default({}) | length > 0
