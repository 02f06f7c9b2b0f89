---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Put the whole cluster back to an archive
    description:
      - The data of every etcd member, and kubeadm's ConfigMaps. It adds the keys that this data needs to the API
        servers' files, and rewrites the data under today's encryption key.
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
      day2_restore_from:
        description: The archive, on the controller.
        type: path
        required: true
      day2_backup_identity:
        description: The age identity file, on the controller.
        type: path
        required: true
      day2_restore_confirm:
        description: Restore although etcd has a quorum.
        type: bool
        default: false
      day2_force_restore:
        description: Start afresh, even if this archive has been restored already.
        type: bool
        default: false
      day2_restore_leave_out:
        description: The etcd members to restore without, by name. The inventory lacks their hosts.
        type: list
        elements: str
      day2_restore_old_tokens:
        description: Whether the tokens in the archive's Secrets are to work, if the service-account key has been
          replaced since.
        type: str
        choices:
          - keep
          - void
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
      day2_persist_config:
        description: Keep the ConfigMaps kubeadm-config and kubelet-config in step with what the hosts run, so that
          an upgrade keeps their settings.
        type: bool
        default: true
