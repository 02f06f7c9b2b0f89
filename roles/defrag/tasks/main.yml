---
- name: Defragment the etcd members that would gain
  tags: [day2_defrag]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [defrag]

    - name: Take the members one at a time
      ansible.builtin.import_tasks: members.yml
