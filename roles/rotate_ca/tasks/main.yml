---
- name: Take one stage of a CA's rotation
  tags: [day2_rotate_ca]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: rotate_ca

    - name: Read where each host stands, stage its files, and roll
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
