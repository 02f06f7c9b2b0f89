---
- name: copies | Give the first etcd host this host's certificates
  day2.kubeadm._etcd_copies:
    owner: "{{ inventory_hostname }}"
    owner_is_worker: "{{ not __day2.takes_turn }}"
    certificates: "{{ __day2_owed.copies }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    roll: "{{ __day2.roll }}"
  delegate_to: "{{ __day2.first_etcd }}"
  register: __day2_master

- name: copies | Send it the keys that are new
  when: __day2_master.need_keys | default([]) | length > 0
  block:
    - name: copies | Encrypt them for that host
      day2.kubeadm._etcd_copies:
        seal: "{{ __day2_master.need_keys }}"
        public_key: "{{ __day2_master.public_key }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      register: __day2_sealed

    - name: copies | Install them there
      day2.kubeadm._etcd_copies:
        owner: "{{ inventory_hostname }}"
        owner_is_worker: "{{ not __day2.takes_turn }}"
        certificates: "{{ __day2_owed.copies }}"
        sealed: "{{ __day2_sealed.sealed }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      delegate_to: "{{ __day2.first_etcd }}"
