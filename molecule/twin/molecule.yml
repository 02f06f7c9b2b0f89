---
# Our upgrade and that of kubeadm itself end in the same cluster.
platforms:
  - name: twin
