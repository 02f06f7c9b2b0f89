---
# What `day2_sign_tasks: vault` stands for.
- name: vault | Have Vault's PKI sign the requests
  day2.kubeadm._vault:
    requests: "{{ day2_requests }}"
    addr: "{{ day2_vault_addr | default(omit) }}"
    token: "{{ day2_vault_token | default(omit) }}"
    role_id: "{{ day2_vault_role_id | default(omit) }}"
    secret_id: "{{ day2_vault_secret_id | default(omit) }}"
    namespace: "{{ day2_vault_namespace | default(omit) }}"
    cacert: "{{ day2_vault_cacert | default(omit) }}"
    mounts: "{{ day2_vault_mounts | default(omit) }}"
    role: "{{ day2_vault_role | default(omit) }}"
  register: __day2_vault

- name: vault | Hand in the answers
  ansible.builtin.set_fact:
    day2_signed: "{{ __day2_vault.certificates }}"
