---
- name: due | Keep the discovery file, unless an earlier step has found it the same as cluster-info
  ansible.builtin.include_tasks:
    file: file.yml
    apply:
      tags: [always]
  when:
    - __day2.discovery.wanted
    - __day2_had_turn or __day2_own not in __day2_published
