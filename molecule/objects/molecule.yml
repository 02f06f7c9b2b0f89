---
# A deleted namespace comes back from an archive with an older encryption key, under traffic.
platforms:
  - name: lone
