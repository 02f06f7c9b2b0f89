---
- name: Keep the control plane's flags right
  tags: [day2_control_plane]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [control_plane]

    - name: Stage the flags
      ansible.builtin.import_tasks: flags.yml

    - name: Roll, one host at a time
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
