---
- name: Report every certificate and pending restart
  tags: [day2_check]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [check]

    - name: Read the certificates and processes
      day2.kubeadm.cert_check:
        renew_before: "{{ __day2.certificates.renew_before }}"
        sans: "{{ __day2.certificates.sans }}"
        compare_hashes: "{{ __day2.report.compare_hashes }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      # A host that cannot be read is reported as unknown, and fails after the report.
      ignore_errors: true
      ignore_unreachable: true
      register: __day2_checked
      when: __day2.parts | length > 0

    - name: Compare the timer with what would be installed now
      day2.kubeadm._timer:
        compare: true
        wanted: "{{ __day2.timer }}"
        first_etcd: "{{ __day2.first_etcd }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      register: __day2_timer
      when: __day2_checked.has_timer | default(false)

    - name: Show and write the report  # noqa: run-once[task] under strategy free, each host adds to it
      day2.kubeadm._report:
        results: "{{ dict(ansible_play_hosts_all | zip(__day2_results)) }}"
        timers: "{{ dict(ansible_play_hosts_all | zip(__day2_timers)) }}"
        dir: "{{ __day2.report.dir }}"
        fail_on: "{{ __day2.report.fail_on }}"
        graceful_shutdown: "{{ __day2.report.graceful_shutdown }}"
        first_etcd: "{{ __day2.first_etcd }}"
        kubelet_serving: "{{ __day2.certificates.kubelet_serving }}"
      vars:
        __day2_results: "{{ ansible_play_hosts_all | map('extract', hostvars, '__day2_checked') | map('default', {}) }}"
        __day2_timers: "{{ ansible_play_hosts_all | map('extract', hostvars, '__day2_timer') | map('default', {}) }}"
      run_once: true
      register: __day2_report

    - name: Fail where something is wrong
      ansible.builtin.fail:
        msg: "{{ __day2_report.failures[inventory_hostname] }}"
      when: inventory_hostname in __day2_report.failures
