---
- name: next | Decide on the next step
  day2.kubeadm._next:
    branch: "{{ __day2_branch | default('') }}"
    until: "{{ __day2_until }}"
  register: __day2_next

# The file is step.yml, ask.yml, user_tasks.yml or branches.yml. Each ends by importing this one. For that import, an
# older ansible-core reads the path again, without the host's variables, to learn its folder. The default is for that.
- name: next | Take it
  ansible.builtin.include_tasks:
    file: "{{ __day2_next.file | default('step.yml') }}"
    apply:
      tags: [always]
  when: __day2_next.file != ''
