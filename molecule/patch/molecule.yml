---
# A patch upgrade is refused, fails, is killed, finishes and goes back, and etcd goes from 3.4 to 3.5.
platforms:
  - name: patch
