---
- name: Offer a tag for each part, which the settings read
  ansible.builtin.meta: noop
  tags: [day2_reconcile, day2_kubelet, day2_renew, day2_etcd, day2_control_plane, day2_discovery, discovery]

# The parts share these tasks, so skipping one part's tag must not skip them.
- name: Do the parts that the tags select
  tags: [always]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: reconcile

    - name: Stage the kubelets' configuration, if any is wanted
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: steps
      vars:
        __day2_until: [cert_renew, static_pod_reconcile, etcd_env_reconcile]

    - name: Stage the certificates that are due
      day2.kubeadm.cert_renew:
        controller: {for_role: true}

    - name: Stage the flags of the static pods
      day2.kubeadm.static_pod_reconcile:
        controller: {for_role: true}

    - name: Stage the flags of each etcd that systemd runs
      day2.kubeadm.etcd_env_reconcile:
        controller: {for_role: true}

    - name: Plan, roll the kubelets and then the rest, and keep the discovery file
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
