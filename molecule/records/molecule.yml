---
# What we set up outlives the run: kubeadm upgrades and joins hosts from what is recorded.
platforms:
  - name: stacked
