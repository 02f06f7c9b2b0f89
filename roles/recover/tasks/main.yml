---
- name: Bring back a cluster whose certificates have expired
  tags: [day2_recover]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: recover

    - name: Stage the certificates that are due or have expired
      day2.kubeadm.cert_renew:
        controller: {for_role: true}

    - name: Start what is down, then roll the rest
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
