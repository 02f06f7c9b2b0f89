---
- name: round | Take a few steps
  ansible.builtin.import_tasks: next.yml

- name: round | Go on
  ansible.builtin.import_tasks: steps.yml
