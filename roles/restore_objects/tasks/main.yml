---
- name: Bring chosen objects back from an archive
  tags: [day2_restore_objects]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: restore_objects

    - name: Compare the archive with the cluster, and create what is missing
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
