---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Rebuild one etcd member from its peers
    description:
      - The member's data and id, and its flags initial-cluster and initial-cluster-state.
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
      day2_member:
        description: The inventory host whose etcd member replace_member rebuilds.
        type: str
        required: true
      day2_force_replace:
        description: Rebuild the etcd member even if that member is healthy and agrees with the other members' data.
        type: bool
        default: false
      day2_restart_timeout:
        description: How long one component may take to become healthy after a restart.
        type: str
        default: 300s
      day2_allow_downtime:
        description: When a restart may interrupt etcd or the API. The value auto allows an interruption only in
          a cluster that was built without redundancy, such as one with a single control-plane host.
        type: str
        choices:
          - auto
          - never
          - always
        default: auto
      day2_allow_unsafe_flags:
        description: Safety checks to override. Listing a flag or a kubelet field lets a run apply or roll back
          a change that would be refused, and skips the smoke test that guards the flag. A smoke test can also be
          listed by name.
        type: list
        elements: str
      day2_drain_grace:
        description: How long to wait between an API server closing the port and SIGKILL, if the server has no graceful
          shutdown flags. The value auto is as long as that server's requests take, and at least two seconds.
        type: str
        default: auto
      day2_fence:
        description: While an API server restarts and is not ready yet, use nftables to refuse connections to that
          server from other hosts.
        type: bool
        default: true
