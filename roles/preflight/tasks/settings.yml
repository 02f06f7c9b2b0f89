---
# Every role begins here, with __day2_operation naming a file in plugins/plugin_utils/operations.
- name: settings | Join the groups that Kubespray makes at run time, to get their variables
  ansible.builtin.group_by:
    key: "{{ __day2_group }}"
  loop: "{{ group_names | day2.kubeadm._implied_groups }}"
  loop_control:
    loop_var: __day2_group
  changed_when: false

- name: settings | Read and check the variables
  day2.kubeadm._start:
    operation: "{{ __day2_operation }}"
  register: __day2

- name: settings | Get the facts that they need
  ansible.builtin.include_tasks:
    file: facts.yml
    apply:
      tags: [always]
  when: __day2.needs_facts | default([]) != []
