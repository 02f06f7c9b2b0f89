---
# Every role ends here. The operation in plugins/plugin_utils/operations says which steps there are.
- name: run | Take the steps that are left
  ansible.builtin.import_tasks: steps.yml
  vars:
    __day2_until: []

- name: run | Publish what was done on this host
  ansible.builtin.set_fact:
    day2_outcome: "{{ __day2_round.facts.day2_outcome }}"
    day2_renewed: "{{ __day2_round.facts.day2_renewed | default(omit) }}"
    day2_restarted: "{{ __day2_round.facts.day2_restarted | default(omit) }}"

- name: run | Publish the plan and the outcome for AWX
  ansible.builtin.set_stats:
    data: "{{ __day2_round.stats }}"
    aggregate: false
  when: __day2_round.stats != {}

- name: run | Sum up a failure, and end the play
  day2.kubeadm._finish:
  any_errors_fatal: true
  ignore_unreachable: false
  when: __day2_round.ends_play

- name: run | Sum up
  day2.kubeadm._finish:
  notify: day2 restart
  when: not __day2_round.ends_play
