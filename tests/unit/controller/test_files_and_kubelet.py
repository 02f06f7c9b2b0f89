"""What the settings of files and kubelets give a host, and the order of a kubelets' roll."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.outcome import Survey
from ansible_collections.day2.kubeadm.plugins.plugin_utils.addresses import for_kubelets
from ansible_collections.day2.kubeadm.plugins.plugin_utils.inventory import Inventory
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rollout.plan import plan_for
from ansible_collections.day2.kubeadm.plugins.plugin_utils.run_state import RunState
from cluster import vault
from unit.controller.test_settings import settings
from unit.host.folder import Folder

FILES = [{"path": f"/etc/{name}", "content": f"the {name}"} for name in ("resolv.own", "tokens.csv")]


def test_a_worker_gets_only_the_files_that_its_kubelet_names():
    config = {"resolvConf": "/etc/resolv.own"}
    found = str(settings("w1", day2_files=FILES, day2_kubelet_config=config))
    assert "the resolv.own" in found and "the tokens.csv" not in found


def test_the_first_worker_with_a_new_configuration_goes_alone():
    changed = Survey(changed=True, changes={"kubelet": [{"name": "maxPods", "before": None, "after": "9"}]})
    plan = plan_for(dict.fromkeys(("cp1", "w1", "w2", "w3", "w4"), changed), ["w1", "w2", "w3", "w4"], False)
    assert [turn.host for turn in plan.turns if not turn.in_batch] == ["cp1", "w1"]


def test_a_vaulted_file_is_read_and_shown_nowhere(plays):
    plays.write(
        "policy.yaml", vault.encrypted("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n# marked\n")
    )
    folder, path = Folder(plays.folder / "host"), "/etc/kubernetes/policy.yaml"
    given = {
        "day2_files": [{"path": path, "src": "policy.yaml"}],
        "day2_apiserver_extra_args": {"audit-policy-file": path},
    }
    (entry,) = plays.settings(**given)["ControlPlaneFlags"]["flags"]["kube-apiserver"]["files"]
    assert entry["secret"] and "# marked" in entry["content"]
    assert "marked" not in plays.run(plays.on_folder("control_plane", folder), "-vvv", "--diff", **given)
    assert b"# marked" in folder.contents()["policy.yaml"]


@pytest.mark.parametrize(
    ("own", "of_the_play", "serving"),
    [("cluster", "cluster", ["cp1"]), (None, "cluster", ["cp1", "w1"]), (None, None, [])],
)
def test_whose_requests_are_approved(tmp_path, own, of_the_play, serving):
    hosts = {"cp1": {"day2_kubelet_serving": own} if own else {}, "w1": {"ip": "shop.example.org"}}
    groups = {"kube_control_plane": ["cp1"], "kube_node": ["w1"]}
    variables, state = {"hostvars": hosts, "day2_kubelet_serving": of_the_play}, RunState(tmp_path)
    found = for_kubelets(SimpleNamespace(host="cp1", vars=variables, inventory=Inventory.of(groups), state=state))
    assert [host for host in found if found[host]["serves"]] == serving and found["w1"]["names"] == ["w1"]
