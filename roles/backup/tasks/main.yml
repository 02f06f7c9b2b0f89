---
- name: Make an encrypted archive of etcd and its keys
  tags: [day2_backup]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [backup]

    - name: Find a control-plane host that can take a snapshot
      day2.kubeadm._backup:
        step: offer
        api_servers: "{{ __day2.api_servers }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      when: inventory_hostname in __day2.control_plane

    - name: Encrypt the other hosts' files for it
      day2.kubeadm._backup:
        step: seal
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      when: __day2.takes_turn

    - name: Assemble the archive there, and fetch it
      day2.kubeadm._backup:
        step: assemble
        recipients: "{{ __day2.backup.recipients }}"
        dir: "{{ __day2.backup.dir }}"
        keep: "{{ __day2.backup.keep }}"
        timeout: "{{ __day2.restart.timeout }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      when: __day2.takes_turn
