---
# The example in docs/hardened, from a stock cluster.
platforms:
  - name: balanced
