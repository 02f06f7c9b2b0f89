---
- name: Keep etcd's certificates and flags right
  tags: [day2_etcd]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: etcd

    - name: Stage etcd's certificates that are due
      day2.kubeadm.cert_renew:
        controller: {for_role: true}

    - name: Stage the flags of an etcd that the kubelet runs
      day2.kubeadm.static_pod_reconcile:
        controller: {for_role: true}

    - name: Stage the flags of each etcd that systemd runs
      day2.kubeadm.etcd_env_reconcile:
        controller: {for_role: true}

    - name: Plan, roll one host at a time, and record the outcome for upgrades
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
