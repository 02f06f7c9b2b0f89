---
# One move in a rotation of the encryption key or the service-account key.
- name: key_move | Claim this host's keys for this run, and read where it stands
  day2.kubeadm._key_stage:
    step: observe
    kind: "{{ __day2.key.kind }}"
    desired: "{{ __day2_wish }}"
    timeout: "{{ __day2.restart.timeout }}"
  register: __day2_look
  when: inventory_hostname in __day2.control_plane

- name: key_move | Decide the move, or refuse it  # noqa: run-once[task] it needs the linear strategy
  day2.kubeadm._next_key_move:
    kind: "{{ __day2.key.kind }}"
    wish: "{{ __day2_wish }}"
    looks: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '__day2_look'))) }}"
    nodes: "{{ dict(ansible_play_batch | zip(__day2_nodes)) }}"
  vars:
    __day2_nodes: "{{ ansible_play_batch | map('extract', hostvars, '__day2_node') | map('default', {}) }}"
  run_once: true
  register: __day2_move

- name: key_move | Rewrite what etcd holds with another key, and prove that none is left
  day2.kubeadm._key_stage:
    step: rewrite
    kind: "{{ __day2.key.kind }}"
    target: "{{ __day2_move.target or {} }}"
    timeout: "{{ __day2.restart.timeout }}"
  when: __day2_move.rewrites and inventory_hostname in __day2.control_plane[:1]

- name: key_move | Carry it out
  when: not ansible_check_mode and __day2_move.hosts | length > 0
  block:
    - name: key_move | Make the new key, and encrypt it for the other hosts  # noqa: run-once[task]
      day2.kubeadm._key_stage:
        step: create
        kind: "{{ __day2.key.kind }}"
        desired: "{{ __day2_wish }}"
        receivers: "{{ __day2_move.receivers }}"
      delegate_to: "{{ __day2_move.maker or inventory_hostname }}"
      run_once: true
      register: __day2_made
      when: __day2_move.maker != ''

    - name: key_move | Stage this host's files
      day2.kubeadm._key_stage:
        step: move
        kind: "{{ __day2.key.kind }}"
        target: "{{ __day2_made.target | default(__day2_move.target) }}"
        sealed: "{{ __day2_made.sealed[inventory_hostname] | default(omit) }}"
        stage: true
        stage_id: "{{ __day2.run_id }}"
      register: __day2_moved
      when:
        - inventory_hostname in __day2_move.hosts
        - __day2_move.maker != '' or __day2_move.target is mapping

    - name: key_move | Stage the API server's flag
      day2.kubeadm.static_pod_reconcile:
        component: kube-apiserver
        extra_args: "{{ __day2_moved.apiserver_args }}"
        required_flags: false
        stage: true
        stage_id: "{{ __day2.run_id }}"
      when: __day2_moved.apiserver_args | default({}) | length > 0

    - name: key_move | Roll, one host at a time
      ansible.builtin.import_tasks: run.yml

    - name: key_move | Prove the stage, and forget a rotation that has ended
      day2.kubeadm._key_stage:
        step: finalize
        kind: "{{ __day2.key.kind }}"
        target: "{{ __day2_move.target or {} }}"
        roll: "{{ __day2.roll }}"
      when: inventory_hostname in __day2.control_plane
