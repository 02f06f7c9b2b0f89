---
- name: Put the whole cluster back to an archive
  tags: [day2_restore]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [restore]

    - name: Restore etcd and the control plane
      # No host may go on to a step while another has failed the one before, whatever the play says.
      any_errors_fatal: true
      ignore_errors: false
      ignore_unreachable: false
      ansible.builtin.import_tasks: control_plane.yml

    - name: Have the other nodes report anew
      day2.kubeadm._restore:
        step: refresh
        plan: "{{ __day2_opened.plan }}"
        timeout: "{{ __day2.restart.timeout }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      throttle: "{{ __day2.worker_batch }}"
      when: not ansible_check_mode and __day2.parts | length > 0

    - name: Record what the kubelets run today
      ansible.builtin.import_role:
        name: day2.kubeadm.kubelet
        tasks_from: record
      when: not ansible_check_mode

    - name: Record today's flags, and bring the data under today's encryption key
      ansible.builtin.import_role:
        name: day2.kubeadm.encryption
        tasks_from: restored
      when: not ansible_check_mode
