---
- name: moves | Make the move that is due
  ansible.builtin.import_role:
    name: day2.kubeadm.rollout
    tasks_from: key_move

- name: moves | Note what is left to do
  ansible.builtin.set_fact:
    __day2_wish: "{{ __day2_move.wish }}"

- name: moves | Go on until it is done
  ansible.builtin.include_tasks:
    file: moves.yml
    apply:
      tags: [always]
      any_errors_fatal: true
  when: not __day2_move.last
