---
- name: Bring back a cluster whose certificates have expired
  tags: [day2_recover]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [recover]

    - name: Stage the certificates that are due or have expired
      ansible.builtin.import_role:
        name: day2.kubeadm.renew
        tasks_from: stage

    - name: Start what is down, then roll the rest
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
