---
- name: step | {{ __day2_next.title }}
  day2.kubeadm._step:
    branch: "{{ __day2_branch | default('') }}"
  throttle: "{{ __day2_next.throttle }}"

- name: step | Go on
  ansible.builtin.import_tasks: next.yml
