---
- name: Keep the control plane's flags right
  tags: [day2_control_plane]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: control_plane

    - name: Stage the flags of the API server, controller-manager and scheduler
      day2.kubeadm.static_pod_reconcile:
        controller: {for_role: true}

    - name: Plan, roll one host at a time, and record the outcome for upgrades
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
