---
- name: Roll what is owed (day2.kubeadm)
  listen: day2 restart
  ansible.builtin.include_tasks: notified.yml
