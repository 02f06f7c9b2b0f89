---
- name: sign | Have a host with the CA's key sign them
  day2.kubeadm._sign:
    requests: "{{ __day2_staged.csrs }}"
    stage_id: "{{ __day2.run_id }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    worker:
      node_name: "{{ __day2.node_name }}"
      validity: "{{ __day2.certificates.validity }}"
      after_expiry: "{{ __day2.revives }}"
  delegate_to: "{{ __day2_signer }}"
  loop: "{{ __day2.signers }}"
  loop_control:
    loop_var: __day2_signer
  register: __day2_signed

- name: sign | Hand the rest to an outside CA
  day2.kubeadm._hand_out:
    requests: "{{ __day2_staged.csrs }}"
    reasons: "{{ __day2_staged.reasons }}"
    answer: "{{ __day2_signed.results[-1] | default({}) }}"
    dir: "{{ __day2.csr_dir }}"
    by_tasks: "{{ __day2.sign_tasks != '' }}"
  register: __day2_handed

- name: sign | Have day2_sign_tasks sign them
  when: __day2_handed.requests | default([]) | length > 0
  block:
    - name: sign | Start with no answers
      ansible.builtin.set_fact:
        day2_signed: {}

    - name: sign | Run day2_sign_tasks
      ansible.builtin.include_tasks:
        file: "{{ __day2.sign_tasks }}"
        apply:
          tags: [always]
      vars:
        day2_requests: "{{ __day2_handed.requests }}"

    - name: sign | Require an answer that lasts to each
      day2.kubeadm._take_answers:
        requests: "{{ __day2_handed.requests }}"
        signed: "{{ day2_signed }}"
        renew_before: "{{ __day2.certificates.renew_before }}"
      register: __day2_taken

- name: sign | Check and stage the answers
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
    signed: "{{ __day2_answers }}"
  vars:
    __day2_outside: "{{ __day2_taken.certificates if __day2_handed.requests | default([]) else {} }}"
    __day2_answers: "{{ __day2_signed.results[-1].certificates | default({}) | combine(__day2_outside) }}"
  when:
    - __day2_answers | length > 0
    - not ansible_check_mode
