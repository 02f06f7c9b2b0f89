---
- name: wanted | Roll the kubelets of which anything is wanted
  ansible.builtin.include_tasks:
    file: roll.yml
    apply:
      tags: [always]
  when: __day2.kubelet | length > 0
