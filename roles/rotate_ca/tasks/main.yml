---
- name: Take one stage of a CA's rotation
  tags: [day2_rotate_ca]
  any_errors_fatal: true
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [rotate_ca]

    - name: Make the stage's moves; an abort has two
      ansible.builtin.include_tasks:
        file: move.yml
        apply:
          tags: [always]
          any_errors_fatal: true
      loop: "{{ __day2.rotation.moves }}"
      loop_control:
        loop_var: __day2_stage
      when: __day2.parts | length > 0
