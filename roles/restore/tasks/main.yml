---
- name: Put the whole cluster back to an archive
  tags: [day2_restore]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: restore

    - name: Rehearse, swap the data on all hosts together, and bring the cluster up to date
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
