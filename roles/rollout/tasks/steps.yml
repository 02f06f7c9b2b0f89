---
# Ansible has no `while`, so this file and round.yml include each other until no step is left.
- name: steps | Find whether a step is left
  day2.kubeadm._next:
    between_rounds: true
    until: "{{ __day2_until }}"
  register: __day2_round

- name: steps | Take a round of steps
  ansible.builtin.include_tasks:
    file: round.yml
    apply:
      tags: [always]
  when: __day2_round.goes_on
