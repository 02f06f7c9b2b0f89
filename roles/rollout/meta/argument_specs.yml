---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Restart what is stale, and provide the handler topic `day2 restart`
    description:
      - It installs what cert_renew has staged.
    options:
      day2_install_requirements:
        description: Install the distribution's cryptography and PyYAML where a host lacks them.
        type: bool
        default: true
      day2_wheelhouse:
        description: A controller folder with wheels of those, for hosts without a network or package manager.
        type: path
      day2_force_restart:
        description: Restart even what is not stale.
        type: bool
        default: false
      day2_restart_timeout:
        description: How long one component may take to come back.
        type: str
        default: 300s
      day2_drain_grace:
        description: The time from an API server's closed port to SIGKILL.
        type: str
        default: 2s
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
          Or witnesses by name.
        type: list
        elements: str
      day2_plan_file:
        description: A controller file for the roll's plan as JSON, also under --check.
        type: path
      day2_worker_batch:
        description: How many workers restart their kubelet at a time.
        type: int
        default: 10
      day2_defer_restart:
        description: Notify the handler topic `day2 restart` instead of rolling, to share one roll.
        type: bool
        default: false
