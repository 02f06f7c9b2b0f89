---
- name: Keep the discovery file
  tags: [day2_discovery, discovery]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [discovery]

    - name: Write it
      ansible.builtin.import_tasks: file.yml
      when: __day2.discovery.wanted
