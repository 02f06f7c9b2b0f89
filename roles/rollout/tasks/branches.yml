---
# A host includes only its own branch, such as its turn. Ansible runs included files in the order in which hosts first
# ask for them, so the hosts ask one at a time.
- name: branches | Keep the order
  throttle: 1
  block:
    - name: branches | {{ __day2_next.title }}
      ansible.builtin.include_tasks:
        file: next.yml
        apply:
          tags: [always]
          throttle: 0
      loop: "{{ __day2_next.branches }}"
      loop_control:
        loop_var: __day2_branch

- name: branches | Go on
  ansible.builtin.import_tasks: next.yml
