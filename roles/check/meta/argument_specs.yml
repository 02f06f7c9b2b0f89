---
# Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Report certificates, pending restarts, health problems, the last backup, and differences
      from the inventory
    description:
      - Nothing on any host. The role prints a table, and writes the report files on the controller.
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
      day2_report_dir:
        description: A folder on the controller in which check writes report.json, report.html, report.csv and report.prom.
        type: path
      day2_fail_on:
        description: The certificate statuses (due, expired, not_yet_valid, missing, invalid) and kinds of findings
          (unhealthy, drift) that make check fail after reporting. A host that cannot be read always fails the run.
        type: list
        elements: str
        default:
          - expired
          - invalid
          - missing
      day2_compare_hashes:
        description: Have check compare the hashes of the etcd members' data. Each member then reads the whole database.
        type: bool
      day2_backup_max_age:
        description: The greatest age of the newest known backup archive that check accepts without a finding. 0
          sets no limit.
        type: str
        default: 7d
      day2_cluster_name:
        description: The cluster's name in reports, metrics and an archive's index. By default, kubeadm's clusterName.
        type: str
      day2_kubernetes_version:
        description: The version to which upgrade takes the cluster, such as 1.34.3. Given to check, the report
          says what stands in the way.
        type: str
      day2_etcd_version:
        description: The image tag for a stacked etcd, which is then pinned in kubeadm-config. By default, the tag
          that the cluster pins, or else kubeadm's choice.
        type: str
      day2_skip_backup:
        description: Begin a minor upgrade without an archive, and so without a safe way back.
        type: bool
        default: false
      day2_binaries_dir:
        description: A folder on the controller with the kubeadm, kubelet and kubectl to install, in place of the
          hosts' package repositories.
        type: path
      day2_ignore_preflight_errors:
        description: The preflight checks of kubeadm whose errors do not stop an upgrade or a join.
        type: list
        elements: str
        default: []
