---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Install unattended renewal
    description:
      - The units day2-renew.timer and day2-renew.service, and their program under /var/lib/day2.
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
      day2_renew_before:
        description: 'A certificate is due when less is left. Durations carry a unit: 30d, 720h, 4w, 5m.'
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
        description: A kubeadm config (v1beta1 to v1beta4) on the controller, for its extraArgs, extraEnvs, extraVolumes
          and SANs.
        type: path
      day2_renew_kubelet_serving:
        description: Remake a kubelet's self-signed serving certificate. Otherwise it only warns.
        type: bool
        default: false
      day2_validity:
        description: A new certificate's lifetime, capped at its CA's end. By default, as first issued.
        type: str
      day2_force_renew:
        description: Renew even what is not due. The timer never does.
        type: bool
        default: false
      day2_cert_names:
        description: Only these certificates. By default, all.
        type: list
        elements: str
      day2_rotate_keys:
        description: Give renewed certificates new private keys.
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
      day2_drain_grace:
        description: The time from an API server's closed port to SIGKILL, where it has no flags to drain.
        type: str
        default: 2s
      day2_fence:
        description: While an API server restarts, refuse other hosts' connections to it with nftables.
        type: bool
        default: true
      day2_force_restart:
        description: Restart even what is not stale.
        type: bool
        default: false
      day2_restart_policy:
        description: With reload, etcd and the API server are not restarted for certificates that they take up by
          themselves.
        type: str
        default: restart
        choices:
          - restart
          - reload
      day2_turn_pause:
        description: The wait between turns. By default, what the balancer needs after an API server's restart.
        type: str
      day2_canary:
        description: How long to watch the first host, before the others get their turns. Up to 1h.
        type: str
      day2_before_turn:
        description: A task file on the controller, run for each host before its turn. It gets day2_turn.
        type: path
      day2_after_turn:
        description: The same for after a turn, even a failed one. It also gets day2_turn_failed.
        type: path
      day2_plan_file:
        description: A controller file for the roll's plan as JSON, also under --check.
        type: path
      day2_worker_batch:
        description: How many workers restart their kubelet at a time.
        type: int
        default: 10
      day2_timer_state:
        description: Whether the timer should exist.
        type: str
        choices:
          - present
          - absent
        default: present
      day2_timer_calendar:
        description: When it fires, as systemd's OnCalendar.
        type: str
        default: daily
      day2_timer_random_delay:
        description: How long each host may wait after that.
        type: str
        default: 1h
      day2_timer_textfile:
        description: A file on the host for node-exporter's textfile collector.
        type: path
      day2_timer_take_over:
        description: Disable Kubespray's k8s-certs-renew.timer while this one exists.
        type: bool
        default: false
      day2_timer_backup_dir:
        description: A folder on each etcd and control-plane host, in which the timer also makes archives.
        type: path
      day2_backup_recipients:
        description: age public keys, each of which can open the archives. They are required to make any.
        type: list
        elements: str
      day2_backup_keep:
        description: How many of this cluster's archives to keep, or all. By default all, and 7 for the timer.
        type: raw
      day2_kubelet_serving:
        description: With cluster, the kubelets' serving certificates are signed by the cluster's CA.
        type: str
      day2_kubelet_sans:
        description: More names and addresses that a host's kubelet may ask for, such as a cloud's public name.
        type: list
        elements: str
