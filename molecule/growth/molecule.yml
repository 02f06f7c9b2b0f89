---
# One control-plane host with no endpoint becomes three behind a VIP, and then the first one goes.
platforms:
  - name: growing
