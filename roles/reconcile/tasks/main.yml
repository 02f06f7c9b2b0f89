---
- name: Offer a tag for each part, which _settings reads
  ansible.builtin.meta: noop
  tags: [day2_reconcile, day2_kubelet, day2_renew, day2_etcd, day2_control_plane, day2_discovery, discovery]

# The parts share these tasks, so skipping one part's tag must not skip them.
- name: Do the parts that the tags select
  tags: [always]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [reconcile]

    # First, since the API server can be told to verify only kubelets that have their certificates.
    - name: Roll the kubelets
      ansible.builtin.import_role:
        name: day2.kubeadm.kubelet
        tasks_from: wanted

    - name: Stage the certificates that are due
      ansible.builtin.import_role:
        name: day2.kubeadm.renew
        tasks_from: stage

    - name: Stage etcd's flags
      ansible.builtin.import_role:
        name: day2.kubeadm.etcd
        tasks_from: flags

    - name: Stage the control plane's flags
      ansible.builtin.import_role:
        name: day2.kubeadm.control_plane
        tasks_from: flags
      vars:
        __day2_components: "{{ __day2_staged.components }}"

    - name: Roll, one host at a time
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
      vars:
        __day2_is_second_roll: "{{ __day2.kubelet | length > 0 }}"

    # After the roll, since a new endpoint must first be among the SANs.
    - name: Keep the discovery file
      ansible.builtin.import_role:
        name: day2.kubeadm.discovery
        tasks_from: due
      vars:
        # The operator's tasks around a turn may have changed anything.
        __day2_had_turn: "{{ __day2_plan.has_turn | default(false) }}"
        __day2_own: "{{ __day2_staged.discovery.file | default('unknown', true) }}"
        __day2_published: >-
          {{ __day2.control_plane | intersect(ansible_play_batch)
          | map('extract', hostvars, ['__day2_staged', 'discovery', 'cluster_info']) | select('defined') | list }}
