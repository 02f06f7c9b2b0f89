---
- name: Boot a cluster, unless DAY2_INVENTORY names machines of your own
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Boot the layout that the scenario names
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, up, "{{ molecule_yml.platforms[0].name }}"]
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
      when: lookup('ansible.builtin.env', 'DAY2_INVENTORY') == ''
