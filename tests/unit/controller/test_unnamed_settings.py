"""A setting that we have set stays when the inventory drops it, and is named with the null that takes it back."""

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_facts import host_facts
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_options import HostOptions
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from ansible_collections.day2.kubeadm.plugins.plugin_utils.host_facts import HostFacts
from ansible_collections.day2.kubeadm.plugins.plugin_utils.unnamed_settings import messages, unnamed
from unit.controller.test_output import folders
from unit.controller.test_settings import settings
from unit.host.folder import FLAGS, Folder
from unit.host.node import Node

API = "kube-apiserver"
GRACEFUL = ["shutdown-delay-duration", "shutdown-send-retry-after", "shutdown-watch-termination-grace-period"]


def facts_of(folder):
    return HostFacts.of(host_facts(record(HostOptions, folder.options())))


def advice(message):
    return yaml.safe_load(message.partition("add to ")[2])


def test_a_flag_that_the_inventory_drops_is_named_until_the_advice_is_followed(tmp_path):
    folder = Folder(tmp_path)
    before = folder.contents()
    folder.flags(API, args={"event-ttl": "123m", "profiling": False})
    (message,) = messages(facts_of(folder), settings(day2_apiserver_extra_args={"profiling": False}).values())
    assert message.startswith("kube-apiserver keeps --event-ttl, which")
    assert advice(message) == {"day2_apiserver_extra_args": {"event-ttl": None}}
    assert "123m" not in repr(facts_of(folder))
    folder.flags(API, args={**advice(message)["day2_apiserver_extra_args"], "profiling": None})
    assert (messages(facts_of(folder), settings().values()), folder.contents()) == ([], before)


def test_a_kubelets_field_is_named_until_the_advice_is_followed(tmp_path, monkeypatch):
    node = Node(tmp_path, monkeypatch)
    node.write(maxPods=100)
    node.set({"maxPods": 150, "featureGates": {"A": True}})
    (message,) = messages(facts_of(node), settings("w1").values())
    assert advice(message) == {"day2_kubelet_config": {"featureGates": {"A": None}, "maxPods": None}}
    node.set(advice(message)["day2_kubelet_config"])
    assert (messages(facts_of(node), settings("w1").values()), node.fields()["maxPods"]) == ([], 100)


def test_a_flag_that_is_no_longer_ours_is_left_out(tmp_path):
    folder = Folder(tmp_path)
    folder.manifest(API, {**FLAGS[API], "v": 1})
    folder.flags(API, args={"v": 2, "event-ttl": "2h"})
    folder.flags(API, args={"v": 1})
    assert facts_of(folder).own_settings == {API: ["event-ttl"]}
    folder.manifest(API, {**FLAGS[API], "v": 1, "event-ttl": "3h"})
    assert facts_of(folder).own_settings == {}


def test_what_our_playbooks_manage_is_left_out(tmp_path):
    folder = Folder(tmp_path)
    folder.manifest("kube-controller-manager", {"kubeconfig": "/etc/kubernetes/admin.conf"})
    folder.flags("kube-controller-manager", args={"cluster-signing-cert-file": "/etc/kubernetes/pki/ca.crt"})
    assert folder.flags("kube-scheduler", required=True)["changed"]
    assert facts_of(folder).own_settings == {}


def test_a_damaged_note_is_unknown(tmp_path):
    folder = Folder(tmp_path)
    folder.flags(API, args={"v": 2})
    (folder.state / f"flags/{API}.json").write_text("{")
    (message,) = messages(facts_of(folder), settings().values())
    assert message.startswith("It is unknown") and f"{API}.json" in message


@pytest.mark.parametrize(
    ("component", "names", "given"),
    [
        (API, ["v"], {"day2_apiserver_extra_args": {"--v": None}}),
        (API, ["v"], {"kube_kubeadm_apiserver_extra_args": {"v": 2}}),
        (API, GRACEFUL, {"day2_graceful_shutdown": "10s"}),
        ("etcd", ["log-level"], {"etcd_extra_vars": {"ETCD_LOG_LEVEL": "warn"}}),
        ("etcd", ["listen-metrics-urls"], {"etcd_listen_metrics_urls": "http://0.0.0.0:2381"}),
        ("kubelet", ["kubeReserved/cpu"], {"day2_kubelet_config": {"kubeReserved": None}}),
        ("kubelet", ["serverTLSBootstrap"], {"day2_kubelet_serving": "cluster"}),
    ],
)
def test_each_way_to_name_a_setting_counts(component, names, given):
    facts = HostFacts.of({"own_settings": {component: names}})
    assert unnamed(facts, settings().values()) == {component: names}
    assert unnamed(facts, settings(**given).values()) == {}


def test_a_playbook_speaks_only_of_its_own_components():
    facts = HostFacts.of({"own_settings": {API: ["v"], "etcd": ["log-level"], "kubelet": ["maxPods"], "other": ["x"]}})
    for operation, component in {"control_plane": API, "etcd": "etcd", "kubelet": "kubelet"}.items():
        assert list(unnamed(facts, settings(operation=operation).values())) == [component]


def test_a_run_ends_by_naming_them_once_for_all_hosts_that_are_alike(plays):
    for folder in folders(plays, 300, control_plane=2).values():
        folder.flags(API, args={"v": 2})
    text = plays.run(plays.on_folders("control_plane"), day2_required_flags=False)
    assert "nothing was changed. cp1, cp2: kube-apiserver keeps --v, which" in text and text.count("{v: null}") == 1
