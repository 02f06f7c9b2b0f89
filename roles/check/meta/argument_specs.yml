---
# Written by `make docs` from tools/interface.yml and the modules. Edit those.
argument_specs:
  main:
    short_description: Report every certificate, pending restart and finding
    description:
      - Nothing on any host. It prints a table, and writes the report files on the controller.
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
      day2_report_dir:
        description: A controller folder for report.json, report.html, report.csv and report.prom.
        type: path
      day2_fail_on:
        description: The statuses, and the kinds of findings (unhealthy, drift), that fail the run after it has
          reported. A host that cannot be read always does.
        type: list
        elements: str
        default:
          - expired
          - invalid
          - missing
      day2_compare_hashes:
        description: Compare the hashes of the etcd members' data. Each then reads all of its database.
        type: bool
