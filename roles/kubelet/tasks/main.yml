---
- name: Keep the kubelets' configuration and serving certificates right
  tags: [day2_kubelet]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: kubelet

    - name: Stage the configuration, roll one node first and then batches, and prove each kubelet
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
