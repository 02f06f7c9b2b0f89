---
- name: Keep the discovery file
  tags: [day2_discovery, discovery]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: discovery

    - name: Ask a control-plane host for the API's address and CA
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: steps
      vars:
        __day2_until: [discovery_kubeconfig]

    - name: Verify and write the discovery file
      day2.kubeadm.discovery_kubeconfig:
        controller: {for_role: true}

    - name: Sum up
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
