---
- name: Roll what is pending (day2.kubeadm)
  listen: day2 restart
  # With the bare name, ansible-core 2.16 looks for the files that this one imports in handlers/, and crashes.
  ansible.builtin.include_tasks: ../tasks/notified.yml
