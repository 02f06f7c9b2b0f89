---
# Every playbook that one control-plane host and one worker can show, once each.
platforms:
  - name: behind
