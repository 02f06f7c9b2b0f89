"""From ansible-core 2.19, a number or a date from a YAML file has a type of Ansible's own."""

import yaml


def test_a_map_in_day2_files_may_hold_any_scalar(plays):
    content = "{kind: Policy, burst: 50, share: 0.5, since: 2030-01-02, at: 2030-01-02 03:04:05, list: [1, true]}"
    plays.variables(f"day2_files:\n- path: /etc/own.yaml\n  mode: 0640\n  content: {content}\n")
    (entry,) = plays.settings()["ControlPlaneFlags"]["flags"]["kube-apiserver"]["files"]
    assert yaml.safe_load(entry["content"]) == yaml.safe_load(content) and entry["mode"] == 0o640


def test_kubesprays_extra_args_for_the_kubelet_may_hold_numbers(plays):
    plays.variables(
        "kube_network_plugin: calico\nkubelet_config_extra_args: {registryBurst: 20, memoryThrottlingFactor: 0.8}\n"
        "day2_kubelet_config: {eventBurst: 9}\n"
    )
    lines = plays.settings()["Kubelet"]["kubespray_lines"]
    assert "registryBurst: 20 memoryThrottlingFactor: 0.8 eventBurst: 9" in " ".join(lines.split())
