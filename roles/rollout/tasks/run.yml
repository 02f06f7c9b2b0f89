---
# Every host has staged by now, in parallel.
- name: run | Sum up what this host owes
  day2.kubeadm._owed:
    undo_run: "{{ __day2_undo_run | default('') }}"
    turn: "{{ __day2.turn | combine(__day2_only | default({})) }}"
    first_etcd: "{{ __day2.first_etcd }}"
    inventory: "{{ __day2.inventory }}"
  register: __day2_owed

- name: run | Publish what is renewed
  ansible.builtin.set_fact:
    day2_renewed: "{{ __day2_owed.staged }}"
    day2_restarted: "{{ day2_restarted if __day2_is_second_roll | default(false) else [] }}"

- name: run | Find what the turn would do
  ansible.builtin.import_tasks: survey.yml

- name: run | Roll, or leave that to the handler
  ansible.builtin.import_tasks: roll.yml
