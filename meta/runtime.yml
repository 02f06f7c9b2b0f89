---
requires_ansible: ">=2.16.0"

plugin_routing:
  modules:
    cert_check: {action_plugin: day2.kubeadm._module}
    cert_renew: {action_plugin: day2.kubeadm._module}
    cert_sign: {action_plugin: day2.kubeadm._module}
    component_restart: {action_plugin: day2.kubeadm._module}
    discovery_kubeconfig: {action_plugin: day2.kubeadm._module}
    etcd_env_reconcile: {action_plugin: day2.kubeadm._module}
    etcd_info: {action_plugin: day2.kubeadm._module}
    etcd_snapshot: {action_plugin: day2.kubeadm._module}
    kubeadm_config: {action_plugin: day2.kubeadm._module}
    static_pod_reconcile: {action_plugin: day2.kubeadm._module}
