---
- name: defrag | Find whether old values are left, and whether etcd can spare a member
  day2.kubeadm._key_stage:
    step: plan_defrag
    kind: "{{ __day2.key.kind }}"
    desired: "{{ __day2_wish }}"
    etcd_hosts: "{{ __day2_move.etcd_hosts }}"
  register: __day2_leftovers
  when: inventory_hostname in __day2.control_plane[:1]

- name: defrag | Compact etcd, and defragment every member
  when:
    - __day2.control_plane | length > 0
    - hostvars[__day2.control_plane[0]]['__day2_leftovers'].defragments
  block:
    - name: defrag | Take the members one at a time
      ansible.builtin.import_role:
        name: day2.kubeadm.defrag
        tasks_from: members

    - name: defrag | Say where copies remain
      day2.kubeadm._key_stage:
        step: end_defrag
        kind: "{{ __day2.key.kind }}"
        desired: "{{ __day2_wish }}"
      when: inventory_hostname in __day2.control_plane[:1]
