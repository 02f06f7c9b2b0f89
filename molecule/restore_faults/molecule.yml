---
# Backups and restores that meet a lost key, a full disk, failed checks and lost hosts.
platforms:
  - name: stacked
