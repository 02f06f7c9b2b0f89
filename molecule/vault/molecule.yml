---
# Real Vault signs, and no host has a CA's key.
platforms:
  - name: stacked
