---
# First all hosts decide and stage, in parallel. Then each gets its turn.
- name: run | Stage the certificates that are due
  ansible.builtin.import_tasks: stage.yml

- name: run | Sum up what this host owes
  day2.kubeadm._owed:
    undo_run: "{{ __day2_undo_run | default('') }}"
    flags: "{{ __day2_more_flags | default({}) }}"
  register: __day2_owed

- name: run | Publish what is renewed
  ansible.builtin.set_fact:
    day2_renewed: "{{ __day2_owed.staged }}"
    day2_restarted: []

- name: run | Find what the turn would do
  ansible.builtin.import_tasks: survey.yml

- name: run | Roll, or leave that to the handler
  ansible.builtin.import_tasks: roll.yml
