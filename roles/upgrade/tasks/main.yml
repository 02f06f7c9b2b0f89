---
- name: Upgrade Kubernetes
  tags: [day2_upgrade]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: upgrade

    - name: Upgrade etcd, the control plane, the addons and the kubelets
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
