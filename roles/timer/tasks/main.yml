---
- name: Set up unattended renewal
  tags: [day2_timer]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [timer]

    - name: Install or remove the timer
      day2.kubeadm._timer:
        state: "{{ day2_timer_state | default(omit) }}"
        calendar: "{{ day2_timer_calendar | default(omit) }}"
        random_delay: "{{ day2_timer_random_delay | default(omit) }}"
        take_over: "{{ day2_timer_take_over | default(omit) }}"
        textfile: "{{ day2_timer_textfile | default('') }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      when: __day2.parts | length > 0
