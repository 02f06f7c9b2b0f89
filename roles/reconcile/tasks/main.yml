---
# Each tag selects a part. The parts that are selected then share one roll.
- name: Start with no part
  ansible.builtin.set_fact:
    __day2_selected: []
  tags: [always]

- name: Select the certificates
  ansible.builtin.set_fact:
    __day2_selected: "{{ __day2_selected + ['renew'] }}"
  tags: [day2_reconcile, day2_renew]

- name: Select etcd
  ansible.builtin.set_fact:
    __day2_selected: "{{ __day2_selected + ['etcd'] }}"
  tags: [day2_reconcile, day2_etcd]

- name: Select the control plane's flags
  ansible.builtin.set_fact:
    __day2_selected: "{{ __day2_selected + ['control_plane'] }}"
  tags: [day2_reconcile, day2_control_plane]

- name: Select the discovery file
  ansible.builtin.set_fact:
    __day2_selected: "{{ __day2_selected + ['discovery'] }}"
  tags: [day2_reconcile, day2_discovery, discovery]

- name: Do what is selected
  tags: [always]
  when: __day2_selected | length > 0
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: "{{ __day2_selected }}"

    - name: Stage, then roll
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run

    # After the roll, since a new endpoint must first be among the SANs.
    - name: Keep the discovery file
      ansible.builtin.import_role:
        name: day2.kubeadm.discovery
        tasks_from: file
