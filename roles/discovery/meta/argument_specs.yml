---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Write the kubeconfig that kubeadm join uses for file discovery
    description:
      - The file cluster-info-discovery-kubeconfig.yaml on each node.
    options:
      day2_install_requirements:
        description: Install the distribution's packages of cryptography, PyYAML and age on hosts that lack them.
        type: bool
        default: true
      day2_wheelhouse:
        description: A folder on the controller with wheels of cryptography and PyYAML, and the program age, for
          hosts without a network.
        type: path
      day2_restart_consumers:
        description: Static pods and systemd units, besides Kubernetes' own, to restart when a certificate or kubeconfig
          that they use changes. Each entry is a name, or a map with the keys name and files.
        type: list
        elements: raw
        default:
          - kube-vip
      day2_graceful_shutdown:
        description: How long the load balancer needs to notice a failing /readyz, such as 5s. The roles control_plane
          and reconcile set the API server's shutdown flags from this time, and check reports API servers that lack
          those flags.
        type: str
      day2_discovery:
        description: Write the kubeconfig for kubeadm's file discovery. True by default in the playbook discovery.
          Elsewhere the default follows Kubespray's kubeadm_use_file_discovery and remove_anonymous_access.
        type: bool
      day2_discovery_server:
        description: The API server's address to put in the discovery kubeconfig. By default, the address in the
          cluster-info ConfigMap.
        type: str
      day2_discovery_token:
        description: A bearer token to put in the discovery kubeconfig, for clusters without anonymous access.
        type: str
