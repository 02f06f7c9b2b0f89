---
summary: Move controlPlaneEndpoint, or give one to a cluster that has none
takes: [host, endpoint, due, renewal, csr, waits, draining, turns, persist]
changes: >-
  The API servers' certificates, kubeadm's kubeconfigs, the discovery file, and the ConfigMaps kubeadm-config,
  cluster-info and kube-proxy.
restarts: Each kubelet that has used the old address, and kube-proxy.
playbook:
  name: Move the control plane's endpoint
