---
# Smoke tests catch changes after which every component is ready, but something has stopped working.
platforms:
  - name: stacked
