---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Defragment the etcd members that would gain, and clear NOSPACE
    description:
      - The members' database files. A cluster that is full is compacted first, as is any with day2_force_defrag.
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
      day2_force_defrag:
        description: Compact, and defragment every member, to erase old values from its file.
        type: bool
        default: false
      day2_restart_timeout:
        description: How long one component may take to come back.
        type: str
        default: 300s
      day2_allow_downtime:
        description: When a restart may interrupt etcd or the API. With auto, only where there is no spare by design.
        type: str
        default: auto
        choices:
          - auto
          - never
          - always
      day2_allow_unsafe_flags:
        description: Flags to apply, or to roll back, in spite of a refusal and of the witness that goes with it.
          Or witnesses by name, or fields of the kubelet.
        type: list
        elements: str
