---
# The roles and their variables. `make docs` writes the argument specs, the roles' READMEs and docs/reference.md from this.
roles:
  check:
    summary: Report every certificate, pending restart and finding
    takes: [host, due, report]
    changes: Nothing on any host. It prints a table, and writes the report files on the controller.
    restarts: Nothing.
    undo: There is nothing to undo.
  renew:
    summary: Renew what is due, and restart what needs it
    takes: [host, due, renewal, csr, waits, draining, roll, defer, persist]
    changes: Certificates and kubeconfigs that are due, lack a wanted SAN or were deleted. It never applies flags.
    restarts: Each process that has not loaded what is on disk, one host at a time.
  etcd:
    summary: Keep etcd's certificates and flags right
    takes: [host, due, renewal, csr, etcd_flags, waits, draining, roll, defer, persist]
    changes: The certificates under etcd's CA, and etcd's manifest or env files.
    restarts: Each stale member once, and an API server whose etcd client certificate or local etcd pod changed.
  control_plane:
    summary: Keep the flags of the API server, controller-manager and scheduler right
    takes: [host, control_plane_flags, files, waits, draining, roll, defer, persist]
    changes: The three manifests, the files that their flags lead to, and the kubeadm-config ConfigMap.
    restarts: Each of the three that has new flags or is stale, one host at a time.
  kubelet:
    summary: Keep the kubelets' configuration and serving certificates right
    takes: [host, kubelet, serving, files, waits, draining, roll, defer, persist]
    changes: Each kubelet's config file, a kubeadm patch beside it, and the ConfigMap kubelet-config. It approves requests.
    restarts: Each kubelet that has new settings or is stale, on one node first and then in batches. No pod.
  discovery:
    summary: Keep the kubeconfig for kubeadm's file discovery
    takes: [host, discovery]
    changes: The file cluster-info-discovery-kubeconfig.yaml on each node.
    restarts: Nothing.
  reconcile:
    summary: Do kubelet, and then renew, etcd, control_plane and discovery with one roll
    takes: [host, due, renewal, csr, etcd_flags, control_plane_flags, files, kubelet, serving, discovery,
       waits, draining, roll, defer, persist]
    changes: All that those five change. Their tags select among them.
    restarts: Each stale process once, one host at a time.
  recover:
    summary: Bring back a cluster whose certificates have expired
    takes: [host, due, renewal, csr, waits, draining, roll, persist]
    changes: Every certificate that is due or has expired, the kubelets' included.
    restarts: Without a quorum, the whole control plane at once. With one, as renew does.
    undo: What has expired is never put back.
  rollback:
    summary: Put back what one run changed
    takes: [host, rollback, waits, draining, roll, persist]
    changes: The files that the run replaced, and the kubeadm-config ConfigMap.
    restarts: Each process that loads one of those files, one host at a time.
    undo: Run the original playbook again.
  timer:
    summary: Install unattended renewal
    takes: [host, due, renewal, waits, draining, roll, timer, archives, serving]
    changes: The units day2-renew.timer and day2-renew.service, and their program under /var/lib/day2.
    restarts: Nothing now. When the timer fires, what it has renewed.
    undo: Run it with `day2_timer_state=absent`.
  rotate_ca:
    summary: Replace a CA in stages, or extend it
    takes: [host, rotation, workloads, serving, csr, waits, draining, roll, persist]
    changes: The CA's files and key, its leaves, kubeconfigs, and the cluster's own copies of the CA.
    restarts: In each stage, every process that loads one of those, one host at a time.
    undo: Run the stage `abort`, at any point before `retire`.
  encryption:
    summary: Turn encryption at rest on or off, or replace its key
    takes: [host, encryption, waits, draining, roll, persist]
    changes: The API servers' encryption file and its flag, and how etcd holds every object that the file covers. Then it compacts and defragments etcd.
    restarts: Each API server once in each stage, one host at a time.
    undo: Run it with `enabled` or `disabled`. `rollback` refuses.
  rotate_sa_key:
    summary: Replace the service-account signing key in stages
    takes: [host, sa_key, workloads, waits, draining, roll, persist]
    changes: sa.key and sa.pub. It deletes the Secret kubeadm-certs, which would have the old ones.
    restarts: In each stage the API servers, and in `issue` the controller-managers too, one host at a time.
    undo: Run the stage `abort`, at any point before `retire`.
  backup:
    summary: Make one encrypted archive of etcd and all that is needed to use it
    takes: [host, backup, archives, waits]
    changes: It writes an archive on the controller, and installs age on the host that assembles it.
    restarts: Nothing.
    undo: There is nothing to undo.
  restore:
    summary: Put the whole cluster back to an archive
    takes: [host, restore, waits, persist]
    changes: The data of every etcd member, and kubeadm's ConfigMaps. It adds the keys that this data needs to the API
      servers' files, and rewrites the data under today's encryption key.
    restarts: etcd and the control plane all at once, and every kubelet. If the encryption key has changed, each API
      server once more.
    undo: The old data is kept beside the new. To be able to go back with one command, run `backup` first.
  defrag:
    summary: Defragment the etcd members that would gain, and clear NOSPACE
    takes: [host, defrag, waits]
    changes: The members' database files. A cluster that is full is compacted first, as is any with day2_force_defrag.
    restarts: Nothing. Each member pauses in turn.
    undo: There is nothing to undo.
  replace_member:
    summary: Rebuild one etcd member from its peers
    takes: [host, member, waits, draining]
    changes: The member's data and id, and its flags initial-cluster and initial-cluster-state.
    restarts: The member. Where it is stacked, also its host's control plane and kubelet.
    undo: There is no way back. The old data is kept beside the new.
  preflight:
    summary: Check the variables, and provide the Python libraries
    takes: [host]
    changes: It installs cryptography and PyYAML where they are missing. The other roles do this by themselves.
    restarts: Nothing.
    undo: Remove the packages, or /var/lib/day2/lib.
  rollout:
    summary: Restart what is stale, and provide the handler topic `day2 restart`
    takes: [host, waits, draining, roll, defer]
    changes: It installs what cert_renew has staged.
    restarts: Each process that has not loaded what is on disk, one host at a time.

variables:
  host:
    day2_install_requirements: [bool, "Install the distribution's cryptography, PyYAML and age where they are lacking."]
    day2_wheelhouse: [path, "A controller folder with wheels of the first two and the program age, for hosts without a network."]
    day2_restart_consumers:
      - list
      - Other static pods and units to restart when a certificate or kubeconfig that they use changes. Each is a name,
        or a map with name and files.
      - elements: raw
    day2_graceful_shutdown:
      - str
      - How long the balancer needs to notice a failing /readyz, such as 5s. control_plane and reconcile set the API
        server's shutdown flags from it, and check compares them.
  due:
    day2_renew_before: [str, "A certificate is due when less is left. Durations carry a unit: 30d, 720h, 4w, 5m."]
    day2_apiserver_sans: [list, Names and addresses that the API server's certificate must have.]
    day2_etcd_sans: [list, Names and addresses that etcd's serving and peer certificates must have.]
    day2_kubeadm_config_file:
      - path
      - A kubeadm config (v1beta1 to v1beta4) on the controller, for its extraArgs, extraEnvs, extraVolumes and SANs.
    day2_renew_kubelet_serving: [bool, Remake a kubelet's self-signed serving certificate. Otherwise it only warns.]
  report:
    day2_report_dir: [path, "A controller folder for report.json, report.html, report.csv and report.prom."]
    day2_fail_on:
      - list
      - The statuses, and the kinds of findings (unhealthy, drift), that fail the run after it has reported. A host that
        cannot be read always does.
    day2_compare_hashes: [bool, "Compare the hashes of the etcd members' data. Each then reads all of its database."]
  renewal:
    day2_validity: [str, "A new certificate's lifetime, capped at its CA's end. By default, as first issued."]
    day2_force_renew: [bool, Renew even what is not due. The timer never does.]
    day2_cert_names: [list, "Only these certificates. By default, all."]
    day2_rotate_keys: [bool, Give renewed certificates new private keys.]
  csr:
    day2_csr_dir: [path, "A controller folder for an outside CA: HOST/NAME.csr goes out, HOST/NAME.crt comes in."]
    day2_sign_tasks:
      - str
      - A task file on the controller that turns day2_requests into day2_signed, for an outside CA. Or the word vault.
    day2_vault_addr: [str, "Vault's URL. By default VAULT_ADDR, and likewise for the next six."]
    day2_vault_token: [str, A token that may use sign-verbatim.]
    day2_vault_role_id: [str, "An AppRole to log in with, instead of a token."]
    day2_vault_secret_id: [str, Its secret id.]
    day2_vault_namespace: [str, Vault's namespace.]
    day2_vault_cacert: [path, A controller file with the CA of Vault's own certificate.]
    day2_vault_role: [str, "A PKI role, for its longest lifetime and its issuer."]
    day2_vault_mounts: [list, "The PKI mounts. Each request goes to the one that has its CA. By default, pki."]
  etcd_flags:
    day2_etcd_extra_args: [raw, "etcd's flags, as a map, a list of name and value, or ETCD_X keys. Null takes one back."]
    day2_etcd_events_extra_args: [raw, The same for Kubespray's etcd-events.]
  control_plane_flags:
    day2_apiserver_extra_args: [raw, "The API server's flags, as a map or a list of name and value. Null takes one back."]
    day2_controller_manager_extra_args: [raw, The same for the controller-manager.]
    day2_scheduler_extra_args: [raw, The same for the scheduler.]
    day2_apiserver_extra_volumes: [raw, "The API server's extra mounts, as in kubeadm's extraVolumes."]
    day2_controller_manager_extra_volumes: [raw, The same for the controller-manager.]
    day2_scheduler_extra_volumes: [raw, The same for the scheduler.]
    day2_required_flags: [bool, Add the flags that the running version cannot do without.]
    day2_kubespray_audit: [bool, "Apply Kubespray's kubernetes_audit and its companions, as Kubespray would."]
  files:
    day2_files:
      - list
      - Files that components load. Each has path, content or src, and perhaps mode, which is 0600 by default.
      - elements: raw
  kubelet:
    day2_kubelet_config: [dict, "KubeletConfiguration fields. One not named is left alone; null takes one back."]
  serving:
    day2_kubelet_serving: [str, "With cluster, the kubelets' serving certificates are signed by the cluster's CA."]
    day2_kubelet_sans: [list, "More names and addresses that a host's kubelet may ask for, such as a cloud's public name."]
  discovery:
    day2_discovery: [bool, "Keep the discovery file. By default as Kubespray's switches say; true in its own playbook."]
    day2_discovery_server: [str, "The API's address in that file. By default, the one in cluster-info."]
    day2_discovery_token: [str, "A bearer token for that file, for clusters without anonymous access."]
  waits:
    day2_restart_timeout: [str, How long one component may take to come back.]
    day2_allow_downtime:
      - str
      - When a restart may interrupt etcd or the API. With auto, only where there is no spare by design.
      - choices: [auto, never, always]
    day2_allow_unsafe_flags:
      - list
      - Flags to apply, or to roll back, in spite of a refusal and of the witness that goes with it. Or witnesses by name,
        or fields of the kubelet.
  draining:
    day2_drain_grace: [str, "The time from an API server's closed port to SIGKILL, where it has no flags to drain."]
    day2_fence: [bool, "While an API server restarts, refuse other hosts' connections to it with nftables."]
  roll:
    day2_force_restart: [bool, Restart even what is not stale.]
    day2_restart_policy:
      - str
      - With reload, etcd and the API server are not restarted for certificates that they take up by themselves.
      - choices: [restart, reload]
    day2_turn_pause: [str, "The wait between turns. By default, what the balancer needs after an API server's restart."]
    day2_canary: [str, "How long to watch the first host, before the others get their turns. Up to 1h."]
    day2_before_turn: [path, "A task file on the controller, run for each host before its turn. It gets day2_turn."]
    day2_after_turn: [path, "The same for after a turn, even a failed one. It also gets day2_turn_failed."]
    day2_plan_file: [path, "A controller file for the roll's plan as JSON, also under --check."]
    day2_worker_batch: [int, How many workers restart their kubelet at a time.]
  defer:
    day2_defer_restart: [bool, "Notify the handler topic `day2 restart` instead of rolling, to share one roll."]
  persist:
    day2_persist_config: [bool, "Keep the ConfigMaps kubeadm-config and kubelet-config in step with what the hosts run,
      so that an upgrade keeps their settings."]
  rollback:
    day2_rollback_run: [str, "The run to undo, with those that finished it. By default, the latest."]
  timer:
    day2_timer_state: [str, Whether the timer should exist., {choices: [present, absent], default: present}]
    day2_timer_calendar: [str, "When it fires, as systemd's OnCalendar.", {default: daily}]
    day2_timer_random_delay: [str, How long each host may wait after that., {default: 1h}]
    day2_timer_textfile: [path, A file on the host for node-exporter's textfile collector.]
    day2_timer_take_over: [bool, Disable Kubespray's k8s-certs-renew.timer while this one exists., {default: false}]
    day2_timer_backup_dir: [path, "A folder on each etcd and control-plane host, in which the timer also makes archives."]
  backup:
    day2_backup_dir: [path, A controller folder for the archives., {required: true}]
  archives:
    day2_backup_recipients: [list, "age public keys, each of which can open the archives. They are required to make any."]
    day2_backup_keep: [raw, "How many of this cluster's archives to keep, or all. By default all, and 7 for the timer."]
  restore:
    day2_restore_from: [path, "The archive, on the controller.", {required: true}]
    day2_backup_identity: [path, "The age identity file, on the controller.", {required: true}]
    day2_restore_confirm: [bool, Restore although etcd has a quorum., {default: false}]
    day2_force_restore: [bool, "Start afresh, even if this archive has been restored already.", {default: false}]
    day2_restore_leave_out: [list, "The etcd members to restore without, by name. The inventory lacks their hosts."]
    day2_restore_old_tokens:
      - str
      - Whether the tokens in the archive's Secrets are to work, if the service-account key has been replaced since.
      - choices: [keep, void]
  defrag:
    day2_force_defrag: [bool, "Compact, and defragment every member, to erase old values from its file.", {default: false}]
  member:
    day2_member: [str, The inventory host whose etcd member is rebuilt., {required: true}]
    day2_force_replace: [bool, Rebuild it even if it is healthy and has the same data as its peers., {default: false}]
  rotation:
    day2_ca:
      - str
      - The CA. Only the stage extend takes all.
      - {choices: [kubernetes, etcd, front-proxy, all], required: true}
    day2_ca_stage: [str, The stage., {choices: [trust, issue, retire, abort, extend], required: true}]
    day2_ca_validity: [str, "The new or extended CA's lifetime. By default, the same as the present one's."]
    day2_new_ca_cert: [path, "Your own new CA, as a file on the first host that holds the present one's key."]
    day2_new_ca_key: [path, "Its key, on the same host."]
  encryption:
    day2_encryption: [str, What to do., {choices: [enabled, rotate, disabled], required: true}]
    day2_encryption_resources: [list, "What `enabled` encrypts. By default kube_encryption_resources, or secrets."]
  sa_key:
    day2_sa_key_stage: [str, The stage., {choices: [trust, issue, retire, abort], required: true}]
    day2_force_retire: [bool, "Drop the key although its tokens may be in use, as after a leak.", {default: false}]
  workloads:
    day2_restart_workloads:
      - bool
      - In a rotation, restart the Deployments, DaemonSets and StatefulSets whose pods hold the old trust or tokens.
      - default: false
