---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Apply etcd's flags, and renew etcd's certificates
    description:
      - The certificates that etcd's CA has issued, and etcd's manifest or env files.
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
      day2_csr_dir:
        description: A folder on the controller for exchanging files with an outside CA. The run writes each request
          as HOST/NAME.csr, and reads the signed certificate from HOST/NAME.crt.
        type: path
      day2_sign_tasks:
        description: A task file on the controller that has an outside CA sign the requests in day2_requests, and
          sets the fact day2_signed. The value vault uses the built-in tasks for HashiCorp Vault.
        type: str
      day2_vault_addr:
        description: The URL of the Vault server that signs certificates. By default, the environment variable VAULT_ADDR.
        type: str
      day2_vault_token:
        description: A Vault token that may use sign-verbatim. By default, the environment variable VAULT_TOKEN.
        type: str
      day2_vault_role_id:
        description: The role id of a Vault AppRole to log in with, instead of a token. By default, the environment
          variable VAULT_ROLE_ID.
        type: str
      day2_vault_secret_id:
        description: The secret id of the Vault AppRole in day2_vault_role_id. By default, the environment variable
          VAULT_SECRET_ID.
        type: str
      day2_vault_namespace:
        description: The Vault namespace to use. By default, the environment variable VAULT_NAMESPACE.
        type: str
      day2_vault_cacert:
        description: A file on the controller with the CA that verifies the Vault server's certificate. By default,
          the environment variable VAULT_CACERT.
        type: path
      day2_vault_role:
        description: A Vault PKI role, which sets the issuer and the longest lifetime of certificates. By default,
          the environment variable VAULT_ROLE.
        type: str
      day2_vault_mounts:
        description: Vault's PKI mounts. Each certificate request goes to the mount that holds the right CA. By
          default, the one mount pki.
        type: list
        elements: str
      day2_etcd_extra_args:
        description: Flags for etcd, as a map or a list of name and value. A name may also be an ETCD_* variable.
          Null returns a flag to the earlier value, or else to kubeadm's default, or removes the flag.
        type: raw
      day2_etcd_events_extra_args:
        description: Flags for Kubespray's etcd-events cluster, as a map or a list of name and value. A name may
          also be an ETCD_* variable. Null returns a flag to the earlier value, or else to kubeadm's default, or
          removes the flag.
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
      day2_defer_restart:
        description: Leave installing and restarting to the handler topic `day2 restart`, so that several roles
          share one restart of each component.
        type: bool
        default: false
      day2_persist_config:
        description: Record the settings that the hosts run in the ConfigMaps kubeadm-config and kubelet-config,
          so that an upgrade keeps those settings.
        type: bool
        default: true
