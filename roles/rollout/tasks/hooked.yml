---
- name: hooked | Take a turn between the operator's task files
  when: __day2_plan.slot == __day2_turn_of
  vars:
    day2_turn: "{{ __day2_plan.entry }}"
  block:
    - name: hooked | Wait for the last turn's pause
      day2.kubeadm._hook:
        step: open
        roll: "{{ __day2.roll }}"

    - name: hooked | Run day2_before_turn
      ansible.builtin.include_tasks:
        file: "{{ __day2.turn.pacing.before }}"
        apply:
          tags: [always]
      when: __day2.turn.pacing.before != ''

    - name: hooked | Take the turn
      ansible.builtin.import_tasks: turn.yml
      # A host that is lost in its turn still gets its day2_after_turn.
      ignore_unreachable: true

  always:
    - name: hooked | Find how the turn has ended
      day2.kubeadm._hook:
        step: observe
        roll: "{{ __day2.roll }}"
      register: __day2_hook

    - name: hooked | Run day2_after_turn
      ansible.builtin.include_tasks:
        file: "{{ __day2.turn.pacing.after }}"
        apply:
          tags: [always]
      vars:
        day2_turn_failed: "{{ __day2_hook.turn_failed }}"
      when: __day2.turn.pacing.after != ''

    - name: hooked | Note that all of it has worked
      day2.kubeadm._hook:
        step: close
        roll: "{{ __day2.roll }}"

- name: hooked | Stop unless it has
  day2.kubeadm._hook:
    step: go on
    roll: "{{ __day2.roll }}"
  any_errors_fatal: true
