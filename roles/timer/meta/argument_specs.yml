---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Install a systemd timer that renews certificates without Ansible
    description:
      - The units day2-renew.timer and day2-renew.service, and their program under /var/lib/day2.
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
      day2_renew_before:
        description: A certificate is due for renewal when less than this time is left. Durations need a unit, as
          in 30d, 720h, 4w or 5m.
        type: str
        default: 30d
      day2_apiserver_sans:
        description: Names and addresses that the API server's certificate must have.
        type: list
        elements: str
      day2_etcd_sans:
        description: Names and addresses that etcd's serving and peer certificates must have.
        type: list
        elements: str
      day2_kubeadm_config_file:
        description: A kubeadm config file (v1beta1 to v1beta4) on the controller, from which extraArgs, extraEnvs,
          extraVolumes and SANs are taken.
        type: path
      day2_renew_kubelet_serving:
        description: Renew a kubelet's self-signed serving certificate when due. If false, such a certificate only
          causes a warning.
        type: bool
        default: false
      day2_validity:
        description: The lifetime of a renewed certificate, which never outlasts the CA. By default, the lifetime
          that the old certificate was issued for.
        type: str
      day2_force_renew:
        description: Renew certificates even if they are not due. The timer ignores this variable.
        type: bool
        default: false
      day2_cert_names:
        description: Renew only the certificates with these names, as check shows them. By default, all certificates
          are considered.
        type: list
        elements: str
      day2_rotate_keys:
        description: Give renewed certificates new private keys.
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
      day2_force_restart:
        description: Restart components even if they have already loaded the files that are on disk.
        type: bool
        default: false
      day2_restart_policy:
        description: With reload, etcd and the API server are not restarted for certificates and keys that they
          reload by themselves.
        type: str
        choices:
          - restart
          - reload
        default: restart
      day2_turn_pause:
        description: How long to wait between one host's turn (installing and restarting) and the next host's. By
          default, the time that the load balancer needs after an API server's restart.
        type: str
      day2_canary:
        description: How long to watch the first host that restarts a component, before any other host is changed.
          At most 1h.
        type: str
      day2_before_turn:
        description: A task file on the controller, run for each host before the host's turn (installing and restarting).
          The tasks get the variable day2_turn.
        type: path
      day2_after_turn:
        description: A task file on the controller, run for each host after the host's turn (installing and restarting),
          even a failed one. The tasks get the variables day2_turn and day2_turn_failed.
        type: path
      day2_plan_file:
        description: A file on the controller to which the run's plan is written as JSON, also under --check.
        type: path
      day2_worker_batch:
        description: How many workers take their turn at a time. Workers that are drained may go in smaller groups.
        type: int
        default: 10
      day2_drain_timeout:
        description: How long a drained node's pods may take to leave. After the turn, the node and the evicted
          workloads each get as long to be available again.
        type: str
        default: 10m
      day2_drain_may_lose:
        description: The pods that a drain may evict although they have no controller, or have data in an emptyDir
          or ephemeral volume. Each entry is NAMESPACE/NAME, and * stands for any text.
        type: list
        elements: str
        default: []
      day2_drain_wait_for_budgets:
        description: The PodDisruptionBudgets that allow no eviction until an operator in the cluster sees the cordon.
          A drain waits for these instead of being refused. Each entry is NAMESPACE/NAME, and * stands for any text.
        type: list
        elements: str
        default: []
      day2_timer_state:
        description: Whether the renewal timer should be installed.
        type: str
        choices:
          - present
          - absent
        default: present
      day2_timer_calendar:
        description: When the renewal timer fires, in the format of systemd's OnCalendar.
        type: str
        default: daily
      day2_timer_random_delay:
        description: The longest random delay that each host adds to the time in day2_timer_calendar.
        type: str
        default: 1h
      day2_timer_textfile:
        description: A file on the host to which the timer writes metrics, for node_exporter's textfile collector.
        type: path
      day2_timer_take_over:
        description: Disable Kubespray's k8s-certs-renew.timer while day2-renew.timer is installed.
        type: bool
        default: false
      day2_timer_backup_dir:
        description: A folder on each etcd and control-plane host. If set, the timer also writes backup archives
          there.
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
      day2_kubelet_serving:
        description: Set to cluster to have the kubelets' serving certificates signed by the cluster's CA.
        type: str
      day2_kubelet_sans:
        description: Extra names and addresses that a host's kubelet may request in a serving certificate, such
          as a cloud's public name.
        type: list
        elements: str
      day2_cluster_name:
        description: The cluster's name in reports, metrics and an archive's index. By default, kubeadm's clusterName.
        type: str
