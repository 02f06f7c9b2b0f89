---
- name: roll | Put the turns in order, or defer them
  day2.kubeadm._plan:
  notify: day2 restart
  register: __day2_plan

- name: roll | Take the turns
  ansible.builtin.include_tasks:
    file: turns.yml
    apply:
      tags: [always]
  when: __day2_plan.acts | default(false)
