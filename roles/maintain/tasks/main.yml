---
- name: Patch and reboot the hosts, one after another
  tags: [day2_maintain]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_operation: maintain

    - name: Drain each host, run the tasks, reboot it and prove it
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
