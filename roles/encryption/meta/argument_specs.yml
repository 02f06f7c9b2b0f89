---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Turn encryption at rest on or off, or replace the encryption key
    description:
      - The API servers' encryption file and the flag that names it. The role rewrites every object that the file
        covers, and then compacts and defragments etcd.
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
      day2_encryption:
        description: Whether to turn encryption at rest on, replace the encryption key, or turn encryption off.
        type: str
        choices:
          - enabled
          - rotate
          - disabled
        required: true
      day2_encryption_resources:
        description: The resources to encrypt when day2_encryption is enabled. By default Kubespray's kube_encryption_resources,
          or else secrets.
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
      day2_persist_config:
        description: Record the settings that the hosts run in the ConfigMaps kubeadm-config and kubelet-config,
          so that an upgrade keeps those settings.
        type: bool
        default: true
