---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Make one encrypted archive of etcd's data and the cluster's keys
    description:
      - The role writes an archive on the controller, and installs the program age on the host that assembles the
        archive.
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
      day2_backup_dir:
        description: A folder on the controller for the backup archives. Required by the playbook backup.
        type: path
      day2_backup_recipients:
        description: The age public keys for which backup archives are encrypted. Each matching identity can open
          an archive alone. At least one key is required to make an archive.
        type: list
        elements: str
      day2_backup_keep:
        description: How many of this cluster's backup archives to keep, or the word all. By default, the playbook
          backup keeps all and the timer keeps 7.
        type: raw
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
      day2_cluster_name:
        description: The cluster's name in reports, metrics and an archive's index. By default, kubeadm's clusterName.
        type: str
