---
- name: move | Start with nothing to publish
  ansible.builtin.set_fact:
    __day2_moves: []

- name: move | Restart the workloads that still know only the old CA
  day2.kubeadm._ca_stage:
    step: workloads
    family: ca
    timeout: "{{ __day2.restart.timeout }}"
  when:
    - __day2.rotation.restarts_workloads
    - __day2_stage == 'issue' and inventory_hostname in __day2.control_plane[:1]

- name: move | Stage the files of each CA
  ansible.builtin.include_tasks:
    file: prepare.yml
    apply:
      tags: [always]
      any_errors_fatal: true
  loop: "{{ __day2.certificates.cas }}"
  loop_control:
    loop_var: __day2_family

- name: move | Carry it out
  when: not ansible_check_mode
  block:
    - name: move | Stage the leaves that must be reissued
      ansible.builtin.import_role:
        name: day2.kubeadm.renew
        tasks_from: stage
      when: __day2_move.hosts | length > 0

    - name: move | Roll, one host at a time
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
      when: __day2_move.hosts | length > 0

    - name: move | Bring the cluster's own copies in step
      day2.kubeadm._ca_stage:
        step: publish
        family: "{{ __day2_done.family }}"
        target: "{{ __day2_done.target }}"
        roll: "{{ __day2.roll }}"
      loop: "{{ __day2_moves }}"
      loop_control:
        loop_var: __day2_done
        label: "{{ __day2_done.family }}"
      when: inventory_hostname in __day2.control_plane[:1]

    # Only now does every controller-manager sign with the right CA.
    - name: move | Have the kubelets ask for serving certificates from it
      ansible.builtin.import_role:
        name: day2.kubeadm.kubelet
        tasks_from: wanted
      when: __day2_stage not in ['trust', 'extend']

    - name: move | Restart the workloads, so that they trust both CAs
      day2.kubeadm._ca_stage:
        step: workloads
        family: ca
        timeout: "{{ __day2.restart.timeout }}"
      when:
        - __day2.rotation.restarts_workloads
        - __day2_stage == 'trust' and inventory_hostname in __day2.control_plane[:1]

    - name: move | Forget a rotation that has ended
      day2.kubeadm._ca_stage:
        step: clean
        family: "{{ __day2_move.family }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
        roll: "{{ __day2.roll }}"
      when: __day2_move.cleans
