---
- name: stage | Stage the certificates that are due
  day2.kubeadm.cert_renew:
    renew_before: "{{ __day2.certificates.renew_before }}"
    validity: "{{ __day2.certificates.validity or omit }}"
    names: "{{ __day2.certificates.names or omit }}"
    cas: "{{ __day2.certificates.cas or omit }}"
    sans: "{{ __day2.certificates.sans }}"
    force: "{{ __day2.certificates.force }}"
    rotate_keys: "{{ __day2.certificates.rotate_keys }}"
    kubelet_serving: "{{ __day2.certificates.kubelet_serving }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    stage: true
    stage_id: "{{ __day2.run_id }}"
    signed: "{{ __day2.certificates.signed }}"
    controller:
      discovery_copy: "{{ __day2.discovery.plain_copy | default('') }}"
  register: __day2_staged
  when: __day2.renews

- name: stage | Get those that this host cannot sign
  ansible.builtin.include_tasks:
    file: sign.yml
    apply:
      tags: [always]
  when: __day2_staged.csrs | default([]) != []
