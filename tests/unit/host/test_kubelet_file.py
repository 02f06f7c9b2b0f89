"""The kubelet's file is read as the kubelet reads it, and kubeadm's own can be pasted."""

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.kubelet_fields import wanted_fields
from ansible_collections.day2.kubeadm.plugins.module_utils.config.secrets import Secrets
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.certificates import check
from unit.controller.test_settings import settings
from unit.host.folder import SERVER, certificate
from unit.host.node import Node

# From `kubeadm config print init-defaults`, 1.34.
KUBEADMS = """
apiVersion: kubelet.config.k8s.io/v1beta1
authentication: {anonymous: {enabled: false}, webhook: {cacheTTL: 0s, enabled: true}}
containerRuntimeEndpoint: ""
cpuManagerReconcilePeriod: 0s
crashLoopBackOff: {}
evictionPressureTransitionPeriod: 0s
healthzPort: 10248
kind: KubeletConfiguration
logging:
  flushFrequency: 0
  options:
    json: {infoBufferSize: "0"}
    text: {infoBufferSize: "0"}
  verbosity: 0
memorySwap: {}
syncFrequency: 0s
"""


@pytest.fixture
def node(tmp_path, monkeypatch):
    return Node(tmp_path, monkeypatch)


@pytest.mark.parametrize("tail", ["maxPods: 1\nmaxPods: 2\n", "a: {b: 1, b: 2}\n", "---\nkind: Other\n"])
def test_a_due_certificate_is_found_in_a_file_that_the_kubelet_accepts(node, tail):
    node.put("own", certificate("CN=node1", node.cas["ca"], 5, usages=[SERVER]))
    node.write(tail, tlsCertFile=f"{node.pki}/own.crt", tlsPrivateKeyFile=f"{node.pki}/own.key")
    assert [each["days_left"] for each in node.check().values() if each["path"].endswith("own.crt")] == [5]


def test_of_a_repeated_key_the_last_is_changed_and_all_are_taken_back(node):
    node.write(
        "eventBurst: 1\n# Kubespray's extra args\neventBurst: 2\nmaxOpenFiles: 1\nmaxOpenFiles: 2\n", evictionHard={}
    )
    assert node.set({"eventBurst": 2})["restarted"] == []
    node.set({"eventBurst": 3, "maxOpenFiles": None})
    assert node.config.read_text().endswith("eventBurst: 1\n# Kubespray's extra args\neventBurst: 3\n")


@pytest.mark.parametrize("text", ["a: [", "", "- 1", None])
def test_a_file_that_cannot_be_read_is_named(node, text):
    node.config.write_text(text) if text is not None else node.config.unlink()
    (note,) = node.call(check)["notes"]
    assert note.startswith(f"{node.config} cannot be read") and "unknown" in note
    assert any(note in each for each in node.renew(check_mode=True)["warnings"])
    with pytest.raises(Day2Error, match="cannot be read"):
        node.set({"eventBurst": 3})


@pytest.mark.parametrize(
    "present",
    [
        pytest.param({}, id="the same"),
        pytest.param({"logging": {"flushFrequency": "0s"}, "syncFrequency": None}, id="zeros spelt otherwise"),
        pytest.param({"containerRuntimeEndpoint": "unix:///run/own.sock"}, id="the node's own runtime"),
    ],
)
def test_kubeadms_own_configuration_changes_nothing(node, present):
    node.write(**{**yaml.safe_load(KUBEADMS), **present})
    assert node.set(yaml.safe_load(KUBEADMS))["changed"] is False


def test_a_default_that_is_spelt_out_needs_no_drain_and_no_override(node):
    spelt = {"cgroupsPerQOS": True, "topologyManagerScope": "container", "podLogsDir": "/var/log/pods"}
    assert node.set(spelt)["restarted"] == ["kubelet"]


def test_a_zero_for_a_default_is_proved_by_that_default():
    fields = wanted_fields({**yaml.safe_load(KUBEADMS), "eventRecordQPS": 0}, "config", ())
    running = {
        "authentication": {"anonymous": {"enabled": False}, "webhook": {"cacheTTL": "2m0s", "enabled": True}},
        "logging": {"flushFrequency": "5s"},
        "healthzPort": 10248,
        "syncFrequency": "1m0s",
        "eventRecordQPS": 50,
    }
    wanted = {name: kubelet.text_of(value) for name, value in fields.items()}
    assert kubelet.not_in_effect(wanted, running) == ["eventRecordQPS is 50, not 0"]
    assert kubelet.not_in_effect({"logging/flushFrequency": "5000000000"}, running) == []


def test_headers_for_static_pods_are_installed_and_secret(node):
    headers = {"staticPodURLHeader": {"Authorization": ["Bearer abcdefghij"]}}
    result, secrets = node.set(headers), Secrets()
    secrets.learn(result)
    assert node.fields()["staticPodURLHeader"] == headers["staticPodURLHeader"]
    assert "abcdefghij" not in str(secrets.masked(result)["diff"])


def test_a_policy_that_kubespray_would_take_back_is_refused_until_its_inventory_agrees(node):
    def wanted(**theirs):
        config = {"cpuManagerPolicy": "static", "eventBurst": 9}
        found = settings("w1", "kubelet", day2_kubelet_config=config, kube_network_plugin="calico", **theirs)
        return {"kubelet": found["Kubelet"].desired}

    node.write(**node.fields(), kubeReserved={"cpu": "10m"})
    node.api.node["spec"]["unschedulable"] = True
    with pytest.raises(Day2Error, match=r"take cpuManagerPolicy back.*First set it in kubelet_cpu_manager_policy"):
        node.turn(flags=wanted(), has_hook=True)
    assert node.turn(flags=wanted(kubelet_cpu_manager_policy="static"))["restarted"] == ["kubelet"]


def test_a_zero_that_a_flag_overrules_is_refused(node):
    node.process.argv.append("--read-only-port=10255")
    with pytest.raises(Day2Error, match="--read-only-port wins over readOnlyPort"):
        node.set({"readOnlyPort": 0})
