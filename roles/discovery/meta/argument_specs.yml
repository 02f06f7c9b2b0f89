---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Keep the kubeconfig for kubeadm's file discovery
    description:
      - The file cluster-info-discovery-kubeconfig.yaml on each node.
    options:
      day2_install_requirements:
        description: Install the distribution's cryptography, PyYAML and age where they are lacking.
        type: bool
        default: true
      day2_wheelhouse:
        description: A controller folder with wheels of the first two and the program age, for hosts without a network.
        type: path
      day2_restart_consumers:
        description: Other static pods and units to restart when a certificate or kubeconfig that they use changes.
          Each is a name, or a map with name and files.
        type: list
        elements: raw
        default:
          - kube-vip
      day2_graceful_shutdown:
        description: How long the balancer needs to notice a failing /readyz, such as 5s. control_plane and reconcile
          set the API server's shutdown flags from it, and check compares them.
        type: str
      day2_discovery:
        description: Keep the discovery file. By default as Kubespray's switches say; true in its own playbook.
        type: bool
      day2_discovery_server:
        description: The API's address in that file. By default, the one in cluster-info.
        type: str
      day2_discovery_token:
        description: A bearer token for that file, for clusters without anonymous access.
        type: str
