---
- name: Set the flags, files and kubelets
  ansible.builtin.import_playbook: day2.kubeadm.reconcile

- name: Encrypt the Secrets
  ansible.builtin.import_playbook: day2.kubeadm.encryption
