---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Restore the whole cluster from a backup archive
    description:
      - The data of every etcd member, and kubeadm's ConfigMaps. The role adds the keys that the restored data needs
        to the API servers' files, and rewrites the data under the current encryption key.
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
      day2_restore_confirm:
        description: Restore even though etcd still has a quorum.
        type: bool
        default: false
      day2_force_restore:
        description: Start the restore from the beginning, even if the archive has been restored already.
        type: bool
        default: false
      day2_restore_leave_out:
        description: The names of etcd members to leave out of a restore. Their hosts must not be in the inventory.
        type: list
        elements: str
      day2_restore_old_tokens:
        description: Whether the service-account tokens in a restored archive should work (keep) or not (void),
          if the service-account key has been replaced since the backup.
        type: str
        choices:
          - keep
          - void
      day2_backup_dir:
        description: A folder on the controller for the backup archives. Required by the playbook backup.
        type: path
      day2_backup_recipients:
        description: The age public keys for which backup archives are encrypted. Each matching identity can open
          an archive alone. At least one key is required to make an archive.
        type: list
        elements: str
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
      day2_persist_config:
        description: Record the settings that the hosts run in the ConfigMaps kubeadm-config and kubelet-config,
          so that an upgrade keeps those settings.
        type: bool
        default: true
      day2_cluster_name:
        description: The cluster's name in reports, metrics and an archive's index. By default, kubeadm's clusterName.
        type: str
