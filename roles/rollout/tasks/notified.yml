---
- name: notified | Take up the settings of the latest role
  day2.kubeadm._start:
    operation: handler

- name: notified | Roll
  ansible.builtin.import_tasks: run.yml
