---
- name: Renew what is due
  tags: [day2_renew]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [renew]

    - name: Stage the certificates that are due
      ansible.builtin.import_tasks: stage.yml

    - name: Roll, one host at a time
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
