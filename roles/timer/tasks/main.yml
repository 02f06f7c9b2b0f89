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
        wanted: "{{ __day2.timer }}"
        api_servers: "{{ __day2.api_servers }}"
        first_etcd: "{{ __day2.first_etcd }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      when: __day2.parts | length > 0
