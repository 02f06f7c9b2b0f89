---
- name: Report every certificate and pending restart
  tags: [day2_check]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: check

    - name: Read the certificates and processes
      day2.kubeadm.cert_check:
        controller: {for_role: true}

    - name: Compare the timer and the hosts, and write the report
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
