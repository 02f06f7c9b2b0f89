---
- name: Take one stage of the service-account key's rotation
  tags: [day2_rotate_sa_key]
  any_errors_fatal: true
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [rotate_sa_key]

    - name: Make the stage's moves; an abort has two
      ansible.builtin.include_tasks:
        file: move.yml
        apply:
          tags: [always]
          any_errors_fatal: true
      loop: "{{ __day2.key.wishes }}"
      loop_control:
        loop_var: __day2_wish
