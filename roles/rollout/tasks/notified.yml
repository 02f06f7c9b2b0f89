---
- name: notified | Sum up what this host owes
  day2.kubeadm._owed:
    notified: true
    turn: "{{ __day2.turn }}"
    first_etcd: "{{ __day2.first_etcd }}"
    inventory: "{{ __day2.inventory }}"
  register: __day2_owed

- name: notified | Find what the turn would do
  ansible.builtin.import_tasks: survey.yml

- name: notified | Roll
  ansible.builtin.import_tasks: roll.yml

- name: notified | Approve, prove and record for the kubelets whose turns were deferred
  ansible.builtin.import_tasks: ../../kubelet/tasks/finish.yml
  when: "'kubelet' in day2_restarted | default([])"
