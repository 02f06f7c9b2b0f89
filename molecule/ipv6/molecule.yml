---
# Hosts that have IPv6 alone.
platforms:
  - name: ipv6
