---
# Kubespray's variables for auditing, and the kubelet's file where Kubespray has it.
platforms:
  - name: kubespray
