---
- name: Rebuild one etcd member from its peers
  tags: [day2_replace_member]
  block:
    - name: Read the settings
      ansible.builtin.import_role:
        name: day2.kubeadm.preflight
        tasks_from: settings
      vars:
        __day2_parts: [replace_member]

    - name: Find where the other members answer
      day2.kubeadm._member:
        step: observe
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      register: __day2_look
      when: __day2.takes_turn and inventory_hostname != __day2.member.host

    - name: Remove it, add it as a learner, and promote it
      day2.kubeadm._member:
        step: replace
        looks: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '__day2_look'))) }}"
        force: "{{ __day2.member.force }}"
        allow_downtime: "{{ __day2.restart.allow_downtime }}"
        drain_grace: "{{ __day2.restart.drain_grace }}"
        fence: "{{ __day2.restart.fence }}"
        api_servers: "{{ __day2.api_servers }}"
        timeout: "{{ __day2.restart.timeout }}"
        etcd_cert_dir: "{{ __day2.etcd_cert_dir }}"
      when: inventory_hostname == __day2.member.host
