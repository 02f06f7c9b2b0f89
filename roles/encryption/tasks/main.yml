---
- name: Turn encryption at rest on or off, or replace its key
  tags: [day2_encryption]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: encryption

    - name: Take one stage after another, and erase the old values from etcd's files
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
