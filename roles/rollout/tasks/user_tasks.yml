---
# The operation must learn of a failure, whatever the play says, and decides what follows from it.
- name: user_tasks | Run the user's task file
  when: __day2_next.task_file != ''
  any_errors_fatal: false
  ignore_errors: false
  block:
    - name: user_tasks | Start with no answers
      ansible.builtin.set_fact:
        day2_signed: {}
      when: __day2_next.variables.day2_requests is defined

    # The path is a loop's item, since an import_tasks in that file can see those, but not what a host has registered.
    - name: user_tasks | {{ __day2_next.title }}
      ansible.builtin.include_tasks:
        file: "{{ __day2_task_file }}"
        apply:
          tags: [always]
      loop: ["{{ __day2_next.task_file }}"]
      loop_control:
        loop_var: __day2_task_file
      vars:
        day2_turn: "{{ __day2_next.variables.day2_turn }}"
        day2_turn_failed: "{{ __day2_next.variables.day2_turn_failed }}"
        day2_requests: "{{ __day2_next.variables.day2_requests }}"

    - name: user_tasks | Note that it has ended well
      day2.kubeadm._step:
        branch: "{{ __day2_branch | default('') }}"

  rescue:
    - name: user_tasks | Leave its failure to the operation
      ansible.builtin.meta: noop

- name: user_tasks | Go on
  ansible.builtin.import_tasks: next.yml
