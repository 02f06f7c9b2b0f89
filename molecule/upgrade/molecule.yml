---
# Earlier releases and this one take turns on one cluster.
platforms:
  - name: single
