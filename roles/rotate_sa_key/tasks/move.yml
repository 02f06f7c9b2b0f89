---
- name: move | Restart the workloads that may still hold a token of the key that goes
  day2.kubeadm._key_stage:
    step: workloads
    kind: "{{ __day2.key.kind }}"
    timeout: "{{ __day2.restart.timeout }}"
  when:
    - __day2.key.restarts_workloads and inventory_hostname in __day2.control_plane[:1]
    - __day2_wish.stage in ['retire', 'abort']

- name: move | Find the tokens that this node's pods have
  day2.kubeadm._key_stage:
    step: node
  # One that cannot be asked holds the stage up.
  ignore_unreachable: true
  failed_when: false
  register: __day2_node
  when: __day2_wish.stage in ['retire', 'abort'] and inventory_hostname not in __day2.control_plane

- name: move | Make the move
  ansible.builtin.import_role:
    name: day2.kubeadm.rollout
    tasks_from: key_move

- name: move | Restart the workloads, so that they get tokens of the new key
  day2.kubeadm._key_stage:
    step: workloads
    kind: "{{ __day2.key.kind }}"
    timeout: "{{ __day2.restart.timeout }}"
  when:
    - __day2.key.restarts_workloads and inventory_hostname in __day2.control_plane[:1]
    - __day2_wish.stage == 'issue'
