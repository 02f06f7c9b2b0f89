---
# A host that has joined with plain kubeadm has its peers' flags, and not the files that those name.
- name: peer_files | Get the key for which the files are encrypted
  day2.kubeadm._peer_files:
    step: key
    missing: "{{ __day2_flags.results | map(attribute='missing_files', default={}) | combine }}"

- name: peer_files | Ask the other control-plane hosts for their copies
  day2.kubeadm._peer_files:
    step: offer
  delegate_to: "{{ __day2_peer }}"
  loop: "{{ __day2.control_plane | reject('eq', inventory_hostname) }}"
  loop_control:
    loop_var: __day2_peer

- name: peer_files | Stage the copies on which they agree
  day2.kubeadm._peer_files:
    step: stage
    stage: true
    stage_id: "{{ __day2.run_id }}"
