---
# Every host is patched and rebooted, while a client outside the cluster loses no request.
platforms:
  - name: roomy
