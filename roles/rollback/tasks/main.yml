---
- name: Put back what one run changed
  tags: [day2_rollback]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [rollback]

    - name: List the runs that left backups
      day2.kubeadm.cert_check:
        paths: []
      when: __day2.parts | length > 0

    - name: Pick the run
      day2.kubeadm._latest_run:
        wanted: "{{ __day2.rollback_run }}"
      register: __day2_undo

    - name: Undo it, with the same gates
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: run
      vars:
        __day2_undo_run: "{{ __day2_undo.run }}"

    - name: Record what the kubelets share again
      ansible.builtin.import_role:
        name: day2.kubeadm.kubelet
        tasks_from: record
