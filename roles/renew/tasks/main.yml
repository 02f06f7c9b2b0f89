---
- name: Renew what is due
  tags: [day2_renew]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: renew

    - name: Stage the certificates that are due
      day2.kubeadm.cert_renew:
        controller: {for_role: true}

    - name: Plan, roll one host at a time, and record the outcome for upgrades
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
