---
- name: roll | Make the plan, or defer it
  day2.kubeadm._plan:
    file: "{{ __day2.plan_file }}"
    worker_batch: "{{ __day2.worker_batch }}"
    revives: "{{ __day2.revives }}"
    recovers: "{{ __day2.turn.recovers }}"
    persists: "{{ __day2_owed.persists }}"
    copies: "{{ __day2_owed.copies != {} }}"
  notify: day2 restart
  register: __day2_plan

- name: roll | Take the turns
  ansible.builtin.include_tasks:
    file: turns.yml
    apply:
      tags: [always]
  when: __day2_plan.acts | default(false)

- name: roll | Record what the hosts run
  ansible.builtin.import_tasks: record.yml
  when: __day2_owed.persists and not __day2_plan.deferred | default(false)

- name: roll | Say what was done
  day2.kubeadm._summary:
    undo: "{{ __day2.undo }}"
  when:
    - __day2_plan.has_turn | default(false)
    - not ansible_check_mode
