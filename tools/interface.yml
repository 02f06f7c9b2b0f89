---
# The roles' variables, in named sets. A role lists the sets that it accepts under `takes` in its meta/about.yml.
# A variable is a list: the type, the description, and optionally more keys for the argument spec, such as `default`.
# Each description is shown on its own, so it must not lean on a neighbour. Run `make docs` after an edit.
variables:
  host:
    day2_install_requirements:
      - bool
      - Install the distribution's packages of cryptography, PyYAML and age on hosts that lack them.
      - {default: true}
    day2_wheelhouse:
      - path
      - A folder on the controller with wheels of cryptography and PyYAML, and the program age, for hosts without a
        network.
    day2_restart_consumers:
      - list
      - Static pods and systemd units, besides Kubernetes' own, to restart when a certificate or kubeconfig that they
        use changes. Each entry is a name, or a map with the keys name and files.
      - {elements: raw, default: [kube-vip]}
    day2_graceful_shutdown:
      - str
      - How long the load balancer needs to notice a failing /readyz, such as 5s. The roles control_plane and reconcile
        set the API server's shutdown flags from this time, and check reports API servers that lack those flags.
  due:
    day2_renew_before:
      - str
      - A certificate is due for renewal when less than this time is left. Durations need a unit, as in 30d, 720h, 4w or
        5m.
      - {default: 30d}
    day2_apiserver_sans:
      - list
      - Names and addresses that the API server's certificate must have.
    day2_etcd_sans:
      - list
      - Names and addresses that etcd's serving and peer certificates must have.
    day2_kubeadm_config_file:
      - path
      - A kubeadm config file (v1beta1 to v1beta4) on the controller, from which extraArgs, extraEnvs, extraVolumes and
        SANs are taken.
    day2_renew_kubelet_serving:
      - bool
      - Renew a kubelet's self-signed serving certificate when due. If false, such a certificate only causes a warning.
      - {default: false}
  report:
    day2_report_dir:
      - path
      - A folder on the controller in which check writes report.json, report.html, report.csv and report.prom.
    day2_fail_on:
      - list
      - The certificate statuses (due, expired, not_yet_valid, missing, invalid) and kinds of findings (unhealthy,
        drift) that make check fail after reporting. A host that cannot be read always fails the run.
      - {default: [expired, invalid, missing]}
    day2_compare_hashes:
      - bool
      - Have check compare the hashes of the etcd members' data. Each member then reads the whole database.
    day2_backup_max_age:
      - str
      - The greatest age of the newest known backup archive that check accepts without a finding. 0 sets no limit.
      - {default: 7d}
  cluster_name:
    day2_cluster_name:
      - str
      - The cluster's name in reports, metrics and an archive's index. By default, kubeadm's clusterName.
  renewal:
    day2_validity:
      - str
      - The lifetime of a renewed certificate, which never outlasts the CA. By default, the lifetime that the old
        certificate was issued for.
    day2_force_renew:
      - bool
      - Renew certificates even if they are not due. The timer ignores this variable.
      - {default: false}
    day2_cert_names:
      - list
      - Renew only the certificates with these names, as check shows them. By default, all certificates are considered.
    day2_rotate_keys:
      - bool
      - Give renewed certificates new private keys.
      - {default: false}
  csr:
    day2_csr_dir:
      - path
      - A folder on the controller for exchanging files with an outside CA. The run writes each request as
        HOST/NAME.csr, and reads the signed certificate from HOST/NAME.crt.
    day2_sign_tasks:
      - str
      - A task file on the controller that has an outside CA sign the requests in day2_requests, and sets the fact
        day2_signed. The value vault uses the built-in tasks for HashiCorp Vault.
    day2_vault_addr:
      - str
      - The URL of the Vault server that signs certificates. By default, the environment variable VAULT_ADDR.
    day2_vault_token:
      - str
      - A Vault token that may use sign-verbatim. By default, the environment variable VAULT_TOKEN.
    day2_vault_role_id:
      - str
      - The role id of a Vault AppRole to log in with, instead of a token. By default, the environment variable
        VAULT_ROLE_ID.
    day2_vault_secret_id:
      - str
      - The secret id of the Vault AppRole in day2_vault_role_id. By default, the environment variable VAULT_SECRET_ID.
    day2_vault_namespace:
      - str
      - The Vault namespace to use. By default, the environment variable VAULT_NAMESPACE.
    day2_vault_cacert:
      - path
      - A file on the controller with the CA that verifies the Vault server's certificate. By default, the environment
        variable VAULT_CACERT.
    day2_vault_role:
      - str
      - A Vault PKI role, which sets the issuer and the longest lifetime of certificates. By default, the environment
        variable VAULT_ROLE.
    day2_vault_mounts:
      - list
      - Vault's PKI mounts. Each certificate request goes to the mount that holds the right CA. By default, the one
        mount pki.
  etcd_flags:
    day2_etcd_extra_args:
      - raw
      - Flags for etcd, as a map or a list of name and value. A name may also be an ETCD_* variable. Null returns a flag
        to the earlier value, or else to kubeadm's default, or removes the flag.
    day2_etcd_events_extra_args:
      - raw
      - Flags for Kubespray's etcd-events cluster, as a map or a list of name and value. A name may also be an ETCD_*
        variable. Null returns a flag to the earlier value, or else to kubeadm's default, or removes the flag.
  control_plane_flags:
    day2_apiserver_extra_args:
      - raw
      - Flags for the API server, as a map or a list of name and value. Null returns a flag to the earlier value, or
        else to kubeadm's default, or removes the flag.
    day2_controller_manager_extra_args:
      - raw
      - Flags for the controller-manager, as a map or a list of name and value. Null returns a flag to the earlier
        value, or else to kubeadm's default, or removes the flag.
    day2_scheduler_extra_args:
      - raw
      - Flags for the scheduler, as a map or a list of name and value. Null returns a flag to the earlier value, or else
        to kubeadm's default, or removes the flag.
    day2_apiserver_extra_volumes:
      - raw
      - Extra mounts for the API server's pod, in the format of kubeadm's extraVolumes.
    day2_controller_manager_extra_volumes:
      - raw
      - Extra mounts for the controller-manager's pod, in the format of kubeadm's extraVolumes.
    day2_scheduler_extra_volumes:
      - raw
      - Extra mounts for the scheduler's pod, in the format of kubeadm's extraVolumes.
    day2_required_flags:
      - bool
      - Add the controller-manager's and the scheduler's authentication and authorization flags, where the running
        version needs them and they are missing.
      - {default: true}
    day2_kubespray_audit:
      - bool
      - Apply Kubespray's variables kubernetes_audit, kubernetes_audit_webhook and audit_*, as Kubespray would.
  files:
    day2_files:
      - list
      - Files to install for components to load, such as an audit policy. Each entry has path, either content or src,
        and optionally mode, which is 0600 by default. To remove a file, give only path, and set state
        to absent.
      - {elements: raw}
  kubelet:
    day2_kubelet_config:
      - dict
      - KubeletConfiguration fields to set. Other fields are left alone. Null returns a field to the earlier value, or
        else to the kubelet's default.
  serving:
    day2_kubelet_serving:
      - str
      - Set to cluster to have the kubelets' serving certificates signed by the cluster's CA.
    day2_kubelet_sans:
      - list
      - Extra names and addresses that a host's kubelet may request in a serving certificate, such as a cloud's public
        name.
  discovery:
    day2_discovery:
      - bool
      - Write the kubeconfig for kubeadm's file discovery. True by default in the playbook discovery. Elsewhere the
        default follows Kubespray's kubeadm_use_file_discovery and remove_anonymous_access.
    day2_discovery_server:
      - str
      - The API server's address to put in the discovery kubeconfig. By default, the address in the cluster-info
        ConfigMap.
    day2_discovery_token:
      - str
      - A bearer token to put in the discovery kubeconfig, for clusters without anonymous access.
  waits:
    day2_restart_timeout:
      - str
      - How long one component may take to become healthy after a restart.
      - {default: 300s}
    day2_allow_downtime:
      - str
      - When a restart may interrupt etcd or the API. The value auto allows an interruption only in a cluster that was
        built without redundancy, such as one with a single control-plane host.
      - {choices: [auto, never, always], default: auto}
    day2_allow_unsafe_flags:
      - list
      - Safety checks to override. Listing a flag or a kubelet field lets a run apply or roll back a change that would
        be refused, and skips the smoke test that guards the flag. A smoke test can also be listed by name.
  draining:
    day2_drain_grace:
      - str
      - How long to wait between an API server closing the port and SIGKILL, if the server has no graceful shutdown
        flags. The value auto is as long as that server's requests take, and at least two seconds.
      - {default: auto}
    day2_fence:
      - bool
      - While an API server restarts and is not ready yet, use nftables to refuse connections to that server from other
        hosts.
      - {default: true}
  roll:
    day2_force_restart:
      - bool
      - Restart components even if they have already loaded the files that are on disk.
      - {default: false}
    day2_restart_policy:
      - str
      - With reload, etcd and the API server are not restarted for certificates and keys that they reload by themselves.
      - {choices: [restart, reload], default: restart}
  turns:
    day2_turn_pause:
      - str
      - How long to wait between one host's turn (installing and restarting) and the next host's. By default, the time
        that the load balancer needs after an API server's restart.
    day2_canary:
      - str
      - How long to watch the first host that restarts a component, before any other host is changed. At most 1h.
    day2_before_turn:
      - path
      - A task file on the controller, run for each host before the host's turn (installing and restarting). The tasks
        get the variable day2_turn.
    day2_after_turn:
      - path
      - A task file on the controller, run for each host after the host's turn (installing and restarting), even a
        failed one. The tasks get the variables day2_turn and day2_turn_failed.
    day2_plan_file:
      - path
      - A file on the controller to which the run's plan is written as JSON, also under --check.
    day2_worker_batch:
      - int
      - How many workers take their turn at a time. Workers that are drained may go in smaller groups.
      - {default: 10}
    day2_drain_timeout:
      - str
      - How long a drained node's pods may take to leave. After the turn, the node and the evicted workloads each get as
        long to be available again.
      - {default: 10m}
    day2_drain_may_lose:
      - list
      - The pods that a drain may evict although they have no controller, or have data in an emptyDir or ephemeral
        volume. Each entry is NAMESPACE/NAME, and * stands for any text.
      - {default: []}
    day2_drain_wait_for_budgets:
      - list
      - The PodDisruptionBudgets that allow no eviction until an operator in the cluster sees the cordon. A drain waits
        for these instead of being refused. Each entry is NAMESPACE/NAME, and * stands for any text.
      - {default: []}
  upgrade:
    day2_kubernetes_version:
      - str
      - The version to which upgrade takes the cluster, such as 1.34.3. Given to check, the report says what stands in
        the way.
    day2_etcd_version:
      - str
      - The image tag for a stacked etcd, which is then pinned in kubeadm-config. By default, the tag that the cluster
        pins, or else kubeadm's choice.
    day2_skip_backup:
      - bool
      - Begin a minor upgrade without an archive, and so without a safe way back.
      - {default: false}
  programs:
    day2_binaries_dir:
      - path
      - A folder on the controller with the kubeadm, kubelet and kubectl to install, in place of the hosts' package
        repositories.
    day2_ignore_preflight_errors:
      - list
      - The preflight checks of kubeadm whose errors do not stop an upgrade or a join.
      - {default: []}
  removal:
    day2_remove_hosts:
      - list
      - The names of the nodes or etcd members to remove. Their hosts need not be in the inventory any more.
      - {required: true}
  endpoint:
    day2_control_plane_endpoint:
      - str
      - The cluster's new controlPlaneEndpoint, as HOST:PORT. The address must lead to the API servers already.
      - {required: true}
  maintenance:
    day2_maintenance_tasks:
      - path
      - A task file on the controller, run on each host while the host is drained. The tasks get the variable day2_turn.
    day2_reboot:
      - str
      - Whether maintain reboots a host after the tasks. The value auto reboots where the system says that a reboot is
        needed.
      - {choices: [auto, always, never], default: auto}
    day2_reboot_timeout:
      - str
      - How long a rebooted host may take to answer again.
      - {default: 20m}
  defer:
    day2_defer_restart:
      - bool
      - Leave installing and restarting to the handler topic `day2 restart`, so that several roles share one restart of
        each component.
      - {default: false}
  persist:
    day2_persist_config:
      - bool
      - Record the settings that the hosts run in the ConfigMaps kubeadm-config and kubelet-config, so that an upgrade
        keeps those settings.
      - {default: true}
  rollback:
    day2_rollback_run:
      - str
      - The id of the run that rollback undoes. If that run was interrupted, the runs that finished the work are undone
        too. By default, the latest run that changed something.
  timer:
    day2_timer_state:
      - str
      - Whether the renewal timer should be installed.
      - {choices: [present, absent], default: present}
    day2_timer_calendar:
      - str
      - When the renewal timer fires, in the format of systemd's OnCalendar.
      - {default: daily}
    day2_timer_random_delay:
      - str
      - The longest random delay that each host adds to the time in day2_timer_calendar.
      - {default: 1h}
    day2_timer_textfile:
      - path
      - A file on the host to which the timer writes metrics, for node_exporter's textfile collector.
    day2_timer_take_over:
      - bool
      - Disable Kubespray's k8s-certs-renew.timer while day2-renew.timer is installed.
      - {default: false}
    day2_timer_backup_dir:
      - path
      - A folder on each etcd and control-plane host. If set, the timer also writes backup archives there.
  backup:
    day2_backup_dir:
      - path
      - A folder on the controller for the backup archives. Required by the playbook backup.
  recipients:
    day2_backup_recipients:
      - list
      - The age public keys for which backup archives are encrypted. Each matching identity can open an archive alone.
        At least one key is required to make an archive.
  archives:
    day2_backup_keep:
      - raw
      - How many of this cluster's backup archives to keep, or the word all. By default, the playbook backup keeps all
        and the timer keeps 7.
  archive:
    day2_restore_from:
      - path
      - The backup archive to restore, as a path on the controller.
      - {required: true}
    day2_backup_identity:
      - path
      - The age identity file that decrypts the backup archive, as a path on the controller.
      - {required: true}
  restore:
    day2_restore_confirm:
      - bool
      - Restore even though etcd still has a quorum.
      - {default: false}
    day2_force_restore:
      - bool
      - Start the restore from the beginning, even if the archive has been restored already.
      - {default: false}
    day2_restore_leave_out:
      - list
      - The names of etcd members to leave out of a restore. Their hosts must not be in the inventory.
    day2_restore_old_tokens:
      - str
      - Whether the service-account tokens in a restored archive should work (keep) or not (void), if the
        service-account key has been replaced since the backup.
      - {choices: [keep, void]}
  objects:
    day2_objects:
      - list
      - The objects that restore_objects brings back, as selectors. Each selector is a map with any of the keys
        namespace, kind and name.
      - {elements: dict, required: true}
    day2_skip_objects:
      - list
      - Selectors, written as in day2_objects, for objects that restore_objects leaves out.
      - {elements: dict, default: []}
  defrag:
    day2_force_defrag:
      - bool
      - Compact etcd and defragment every member, even with no space to gain, to erase old values from the database
        files.
      - {default: false}
  member:
    day2_member:
      - str
      - The inventory host whose etcd member replace_member rebuilds.
      - {required: true}
    day2_force_replace:
      - bool
      - Rebuild the etcd member even if that member is healthy and agrees with the other members' data.
      - {default: false}
  rotation:
    day2_ca:
      - str
      - The CA to replace or extend. The value all is accepted only with the stage extend.
      - {choices: [kubernetes, etcd, front-proxy, all], required: true}
    day2_ca_stage:
      - str
      - The stage of the CA's replacement to run, or extend to give the CA new dates with no new key.
      - {choices: [trust, issue, retire, abort, extend], required: true}
    day2_ca_validity:
      - str
      - The lifetime of the new or extended CA. By default, the lifetime that the current CA was issued for.
    day2_new_ca_cert:
      - path
      - The certificate of a new CA that you supply, as a file on the first host that holds the current CA's key.
    day2_new_ca_key:
      - path
      - The private key for day2_new_ca_cert, as a file on the first host that holds the current CA's key.
  encryption:
    day2_encryption:
      - str
      - Whether to turn encryption at rest on, replace the encryption key, or turn encryption off.
      - {choices: [enabled, rotate, disabled], required: true}
    day2_encryption_resources:
      - list
      - The resources to encrypt when day2_encryption is enabled. By default Kubespray's kube_encryption_resources, or
        else secrets.
  sa_key:
    day2_sa_key_stage:
      - str
      - The stage of the service-account key's replacement to run.
      - {choices: [trust, issue, retire, abort], required: true}
    day2_force_retire:
      - bool
      - Drop the old service-account key even if tokens signed with that key may still be in use, as after a leak.
      - {default: false}
  workloads:
    day2_restart_workloads:
      - bool
      - During the replacement of a CA or the service-account key, restart the Deployments, DaemonSets and StatefulSets
        whose pods still hold the old CA or old tokens.
      - {default: false}
