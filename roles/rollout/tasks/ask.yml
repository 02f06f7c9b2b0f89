---
- name: ask | {{ __day2_next.title }}
  day2.kubeadm._step:
    branch: "{{ __day2_branch | default('') }}"
  delegate_to: "{{ __day2_peer }}"
  loop: "{{ __day2_next.peers }}"
  loop_control:
    loop_var: __day2_peer

- name: ask | Go on
  ansible.builtin.import_tasks: next.yml
