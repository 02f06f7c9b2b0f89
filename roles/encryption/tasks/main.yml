---
- name: Turn encryption at rest on or off, or replace its key
  tags: [day2_encryption]
  any_errors_fatal: true
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [encryption]

    - name: Start from what has been asked for
      ansible.builtin.set_fact:
        __day2_wish: "{{ __day2.key.wish }}"

    # A run that was cut short may have left the flag unrecorded, and the next stage encrypts.
    - name: Record the flag for upgrades
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: record
      vars:
        __day2_roll_follows: true

    - name: Make one move after another
      ansible.builtin.import_tasks: moves.yml

    - name: Erase the old values from etcd's files
      ansible.builtin.import_tasks: defrag.yml
      when: not ansible_check_mode
