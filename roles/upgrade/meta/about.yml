---
summary: Take Kubernetes, and a stacked etcd, to another version
takes: [host, upgrade, programs, due, renewal, csr, backup, recipients, archives, cluster_name, waits, draining, turns]
changes: >-
  The manifests, kubeadm, the kubelet and kubectl, the kubelet's files, kubeadm's ConfigMaps and RBAC, kube-proxy and
  CoreDNS, and certificates that are due.
restarts: >-
  etcd, then the control plane, then each kubelet, one host at a time. A new kubelet restarts its host's static pods
  again. Nodes are drained for a minor upgrade.
undo: The playbook rollback takes back a patch upgrade. After a minor upgrade, the way back also needs a restore.
playbook:
  name: Upgrade Kubernetes
