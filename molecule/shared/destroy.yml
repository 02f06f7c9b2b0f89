---
- name: Remove the cluster, unless DAY2_INVENTORY names machines of your own
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Halt the lab
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
      when: lookup('ansible.builtin.env', 'DAY2_INVENTORY') == ''
