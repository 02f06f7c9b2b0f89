---
- name: revive | Install everywhere
  day2.kubeadm._revive:
    step: install
    stage_id: "{{ __day2.run_id }}"
    roll: "{{ __day2.roll }}"

- name: revive | Start what is down
  day2.kubeadm._revive:
    step: start
    roll: "{{ __day2.roll }}"
  register: __day2_revived

- name: revive | Publish what was restarted
  ansible.builtin.set_fact:
    day2_restarted: "{{ __day2_revived.restarted | default([]) }}"

- name: revive | Wait for etcd and the control plane
  day2.kubeadm._prove:
    timeout: "{{ __day2.restart.timeout }}"
    roll: "{{ __day2.roll }}"
  when: not ansible_check_mode
