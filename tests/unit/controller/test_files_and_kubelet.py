"""What the settings of files and kubelets give a host, and the order of a kubelets' roll."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.outcome import Survey
from ansible_collections.day2.kubeadm.plugins.plugin_utils.addresses import for_kubelets
from ansible_collections.day2.kubeadm.plugins.plugin_utils.roll.plan import plan_for, slots
from cluster import vault
from unit.controller.test_settings import settings

FILES = [{"path": f"/etc/{name}", "content": f"the {name}"} for name in ("resolv.own", "tokens.csv")]


def test_a_worker_gets_only_the_files_that_its_kubelet_names():
    config = {"resolvConf": "/etc/resolv.own"}
    found = str(settings("w1", ["kubelet", "control_plane"], day2_files=FILES, day2_kubelet_config=config))
    assert "the resolv.own" in found and "the tokens.csv" not in found


def test_the_first_worker_with_a_new_configuration_goes_alone():
    changed = Survey(changed=True, changes={"kubelet": [{"name": "maxPods", "before": None, "after": "9"}]})
    plan = plan_for(dict.fromkeys(("cp1", "w1", "w2", "w3", "w4"), changed), ["w1", "w2", "w3", "w4"], False)
    first, second = (f"the workers of batch {number}" for number in (1, 2))
    assert list(slots(plan, 2).values()) == ["cp1", "w1", first, first, second]


def test_a_vaulted_file_is_read_and_shown_nowhere(plays):
    plays.write("policy.yaml", vault.encrypted("apiVersion: audit.k8s.io/v1\nkind: Policy\n# marked\n"))
    found = plays.settings("-vvv", day2_files=[{"path": "/etc/policy.yaml", "src": "policy.yaml"}])
    (entry,) = found["flags"]["kube-apiserver"]["files"]
    assert entry["secret"] and entry["content"].startswith("day2-sealed:") and "marked" not in plays.raw


@pytest.mark.parametrize(
    ("own", "of_the_play", "serving"),
    [("cluster", "cluster", ["cp1"]), (None, "cluster", ["cp1", "w1"]), (None, None, [])],
)
def test_whose_requests_are_approved(monkeypatch, tmp_path, own, of_the_play, serving):
    monkeypatch.setattr("ansible.constants.DEFAULT_LOCAL_TMP", str(tmp_path))
    hosts = {"cp1": {"day2_kubelet_serving": own} if own else {}, "w1": {"ip": "shop.example.org"}}
    groups = {"kube_control_plane": ["cp1"], "kube_node": ["w1"]}
    found = for_kubelets(
        {"groups": groups, "hostvars": hosts, "inventory_hostname": "cp1", "day2_kubelet_serving": of_the_play}
    )
    assert [host for host in found if found[host]["serves"]] == serving and found["w1"]["names"] == ["w1"]
