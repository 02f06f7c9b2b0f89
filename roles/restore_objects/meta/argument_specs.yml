---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Bring chosen objects back from a backup archive into the running cluster
    description:
      - Creates the chosen objects that the cluster lacks, and reserves each restored claim's volume for it again.
        Other objects that exist are left as they are.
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
      day2_restore_from:
        description: The backup archive to restore, as a path on the controller.
        type: path
        required: true
      day2_backup_identity:
        description: The age identity file that decrypts the backup archive, as a path on the controller.
        type: path
        required: true
      day2_objects:
        description: The objects that restore_objects brings back, as selectors. Each selector is a map with any
          of the keys namespace, kind and name.
        type: list
        elements: dict
        required: true
      day2_skip_objects:
        description: Selectors, written as in day2_objects, for objects that restore_objects leaves out.
        type: list
        elements: dict
        default: []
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
