---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Validate the variables, and install the Python libraries that hosts need
    description:
      - The role installs cryptography and PyYAML where they are missing. The other roles do this by themselves.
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
