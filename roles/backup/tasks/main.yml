---
- name: Make an encrypted archive of etcd and its keys
  tags: [day2_backup]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: backup

    - name: Take a snapshot, assemble the archive on one host, and fetch it
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
