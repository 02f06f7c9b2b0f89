---
# The end of a restore: kubeadm-config gets today's flags, the data gets today's key, and the archive's key goes.
- name: restored | Bring the restored data up to date
  any_errors_fatal: true
  block:
    - name: restored | Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [restored_keys]

    - name: restored | Record today's flags, in place of the archive's
      ansible.builtin.import_role:
        name: day2.kubeadm.rollout
        tasks_from: record

    - name: restored | Start from what the restore has left
      ansible.builtin.set_fact:
        __day2_wish: "{{ __day2.key.wish }}"

    - name: restored | Make one move after another
      ansible.builtin.import_tasks: moves.yml

    - name: restored | Erase the old values from etcd's files
      ansible.builtin.import_tasks: defrag.yml

  rescue:
    - name: restored | Say what is left to do
      ansible.builtin.fail:
        msg: >-
          The archive is restored, and the cluster serves it. But recording today's flags, or bringing the data under
          today's encryption key, has failed (see above). Every key that the data needs stays in the file. Repair the
          cause, then run day2.kubeadm.encryption with day2_encryption=enabled, or disabled if encryption is to be
          off. Run no Kubespray and no `kubeadm upgrade` before that.
      when: inventory_hostname in __day2.control_plane | default([]) or ansible_failed_task is defined
