---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Turn encryption at rest on or off, or replace its key
    description:
      - The API servers' encryption file and its flag, and how etcd holds every object that the file covers. Then
        it compacts and defragments etcd.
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
      day2_encryption:
        description: What to do.
        type: str
        choices:
          - enabled
          - rotate
          - disabled
        required: true
      day2_encryption_resources:
        description: What `enabled` encrypts. By default kube_encryption_resources, or secrets.
        type: list
        elements: str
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
      day2_persist_config:
        description: Keep the ConfigMaps kubeadm-config and kubelet-config in step with what the hosts run, so that
          an upgrade keeps their settings.
        type: bool
        default: true
