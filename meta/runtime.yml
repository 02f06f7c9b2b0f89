---
requires_ansible: ">=2.16.0"

plugin_routing:
  modules:
    _ca_stage: {action_plugin: day2.kubeadm._telling}
    _etcd_copies: {action_plugin: day2.kubeadm._host}
    _key_stage: {action_plugin: day2.kubeadm._telling}
    _prove: {action_plugin: day2.kubeadm._host}
    _revive: {action_plugin: day2.kubeadm._host}
    cert_check: {action_plugin: day2.kubeadm._host}
    cert_renew: {action_plugin: day2.kubeadm._host}
    cert_sign: {action_plugin: day2.kubeadm._host}
    component_restart: {action_plugin: day2.kubeadm._turn}
    discovery_kubeconfig: {action_plugin: day2.kubeadm._host}
    etcd_env_reconcile: {action_plugin: day2.kubeadm._turn}
    etcd_info: {action_plugin: day2.kubeadm._host}
    etcd_snapshot: {action_plugin: day2.kubeadm._host}
    kubeadm_config: {action_plugin: day2.kubeadm._host}
    static_pod_reconcile: {action_plugin: day2.kubeadm._turn}
