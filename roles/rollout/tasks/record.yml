---
# kubeadm writes the manifests afresh from kubeadm-config, at every upgrade and join.
- name: record | Compare this host's settings with kubeadm-config
  day2.kubeadm._persist:
    step: compare
    roll: "{{ __day2.roll }}"
    required: "{{ __day2.must_record }}"
  when: __day2.turn.persist

- name: record | Record flags and SANs for upgrades
  day2.kubeadm._persist:
    step: record
    roll_follows: "{{ __day2_roll_follows | default(false) }}"
    roll: "{{ __day2.roll }}"
    required: "{{ __day2.must_record }}"
  when: __day2.turn.persist
