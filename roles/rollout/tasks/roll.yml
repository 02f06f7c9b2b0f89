---
- name: roll | Put the turns in order
  day2.kubeadm._plan:
  register: __day2_plan

- name: roll | Take the turns
  ansible.builtin.include_tasks:
    file: turns.yml
    apply:
      tags: [always]
  when: __day2_plan.acts | default(false)

- name: roll | Keep Kubespray's master copies in step
  ansible.builtin.include_tasks:
    file: copies.yml
    apply:
      tags: [always]
  when: __day2_plan.copies | default({}) | length > 0

- name: roll | Record flags and SANs for upgrades
  day2.kubeadm._persist:
    roll: "{{ __day2.roll }}"
  when: __day2_plan.persists | default(false)
