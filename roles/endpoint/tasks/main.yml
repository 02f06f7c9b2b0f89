---
- name: Move the control plane's endpoint
  tags: [day2_endpoint]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: endpoint

    - name: Add the SAN, move the kubeconfigs, and publish the endpoint
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
