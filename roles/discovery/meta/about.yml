---
summary: Write the kubeconfig that kubeadm join uses for file discovery
takes: [host, discovery]
changes: The file cluster-info-discovery-kubeconfig.yaml on each node.
restarts: Nothing.
playbook:
  name: Keep the discovery file
  vars:
    __day2_discovery_default: true
