---
- name: roll | Stage the kubelet's configuration
  day2.kubeadm._kubelet:
    settings: "{{ __day2.kubelet.wish }}"
    lines: "{{ __day2.kubelet.lines }}"
    etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
    stage: true
    stage_id: "{{ __day2.run_id }}"

- name: roll | Roll, one node first
  ansible.builtin.import_role:
    name: day2.kubeadm.rollout
    tasks_from: run
  vars:
    __day2_only: "{{ __day2.kubelet.turn }}"

- name: roll | Approve what waits, prove all, and record what they share
  ansible.builtin.import_tasks: finish.yml
