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
        state: "{{ __day2.timer.state or omit }}"
        calendar: "{{ __day2.timer.calendar or omit }}"
        random_delay: "{{ __day2.timer.random_delay or omit }}"
        take_over: "{{ __day2.timer.take_over }}"
        textfile: "{{ __day2.timer.textfile }}"
        backup: "{{ __day2.timer.backup }}"
        renewal: "{{ __day2.certificates }}"
        restart: "{{ __day2.restart }}"
        pause: "{{ __day2.turn.pacing.pause }}"
        api_servers: "{{ __day2.api_servers }}"
        first_etcd: "{{ __day2.first_etcd }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      when: __day2.parts | length > 0
