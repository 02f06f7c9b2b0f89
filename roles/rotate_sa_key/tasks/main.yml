---
- name: Take one stage of the service-account key's rotation
  tags: [day2_rotate_sa_key]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: rotate_sa_key

    - name: Read where each host stands, stage its keys, and roll
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
