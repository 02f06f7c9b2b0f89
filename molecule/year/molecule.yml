---
# A year in one cluster's life, under a client outside it: every job in turn, with no lost write.
platforms:
  - name: previous
