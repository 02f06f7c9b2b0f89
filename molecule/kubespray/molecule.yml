---
# A cluster laid out as Kubespray does it.
platforms:
  - name: kubespray
