---
- name: next | Decide on the next step
  day2.kubeadm._next:
    branch: "{{ __day2_branch | default('') }}"
    until: "{{ __day2_until }}"
  register: __day2_next

# The file is step.yml, ask.yml, user_tasks.yml or branches.yml. Each ends by importing this one.
- name: next | Take it
  ansible.builtin.include_tasks:
    file: "{{ __day2_next.file }}"
    apply:
      tags: [always]
  when: __day2_next.file != ''
