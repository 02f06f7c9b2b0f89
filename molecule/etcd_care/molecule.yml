---
# Backups that restore, defragmentation, and a lost member rebuilt.
platforms:
  - name: stacked
