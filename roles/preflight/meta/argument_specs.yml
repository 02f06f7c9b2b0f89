---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Check the variables, and provide the Python libraries
    description:
      - It installs cryptography and PyYAML where they are missing. The other roles do this by themselves.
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
