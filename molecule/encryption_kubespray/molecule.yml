---
# A rotation ends in a file that Kubespray keeps.
platforms:
  - name: kubespray
