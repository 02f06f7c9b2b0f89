"""kubelet-config says what all nodes run, whichever run has brought them there."""

import time
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config import kubelet
from ansible_collections.day2.kubeadm.plugins.module_utils.config.secrets import Secrets
from ansible_collections.day2.kubeadm.plugins.module_utils.features.kubelet import proof, stage, steps
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from unit.host.node import Node


@pytest.fixture
def node(tmp_path, monkeypatch):
    """The control-plane host that records. There is one more node, w1."""
    found = Node(tmp_path, monkeypatch)
    monkeypatch.setattr(kubelet, "KUBEADMS_FILE", str(found.config))
    found.write(evictionHard={}, syncFrequency="0s", containerRuntimeEndpoint="unix:///run/own.sock")
    found.api.shared = "kind: KubeletConfiguration\nevictionHard: {}\nsyncFrequency: 0s\n"
    found.api.running = {"node1": {}, "w1": None}
    return found


def report(node, host="w1", **fields):
    """As this node would, if it had that name and these fields."""
    own = stage.run(record(stage.Options, node.options(stage=False)))["lasting"]["kubelet"]
    return {**own, "host": host, "node": host, "fields": {**own["fields"], **fields}}


def recorded(node, *reports, **options):
    operation = SimpleNamespace(run=steps.run, Options=proof.Options)
    result = node.call(operation, step="record", settings=reports, host_name="cp1", **options)
    return yaml.safe_load(node.api.shared), " ".join(result["warnings"])


def test_it_follows_a_change_and_its_rollback_with_no_variable(node):
    before = yaml.safe_load(node.api.shared)
    node.set({"eventBurst": 9, "syncFrequency": "90s"}, run_id="run")
    assert recorded(node, report(node), persist=False)[0] == recorded(node, report(node), check_mode=True)[0] == before
    assert recorded(node, report(node)) == ({**before, "eventBurst": 9, "syncFrequency": "90s"}, "")
    node.turn(undo_run="run")
    assert recorded(node, report(node)) == (before, "")


@pytest.mark.parametrize(
    ("running", "value", "warning"),
    [({"eventBurst": 9}, 9, ""), ({"eventBurst": 100}, None, "--patches"), (None, None, "w1 cannot be asked")],
)
def test_a_node_outside_the_run_is_asked_through_the_api(node, running, value, warning):
    node.set({"eventBurst": 9})
    node.api.running["w1"] = running
    shared, warnings = recorded(node, report(node, "cp1") | {"node": "node1"})
    assert shared.get("eventBurst") == value and warning in warnings and bool(warning) == bool(warnings)


@pytest.mark.parametrize(("theirs", "stays"), [(100, False), (9, True)])
def test_a_field_is_taken_out_once_the_others_run_its_default_too(node, theirs, stays):
    node.api.shared += "eventBurst: 9\n"
    node.api.running = {"node1": {"eventBurst": 100}, "w1": {"eventBurst": theirs}}
    assert ("eventBurst" in recorded(node, all_fields=True)[0]) == stays


def test_others_fields_are_recorded_only_after_a_restore_and_never_a_nodes_own(node):
    before = yaml.safe_load(node.api.shared)
    node.set({"eventBurst": 9, "staticPodURLHeader": {"Authorization": ["secret"]}})
    node.api.shared += "maxOpenFiles: 5\n"
    assert recorded(node, report(node))[0] == {**before, "eventBurst": 9, "maxOpenFiles": 5}
    assert recorded(node, report(node), all_fields=True)[0] == {**before, "eventBurst": 9}


def test_a_workers_word_records_nothing_that_the_control_plane_does_not_run(node):
    before = yaml.safe_load(node.api.shared)
    assert recorded(node, report(node, readOnlyPort="10255"))[0] == before


def test_a_file_that_the_kubelet_has_not_loaded_is_no_evidence(node):
    before, theirs = yaml.safe_load(node.api.shared), report(node, eventBurst="9")
    node.config.write_text(node.config.read_text() + "eventBurst: 9\n")
    node.process.started = time.time() - 60
    shared, warnings = recorded(node, theirs)
    assert shared == before and "has not loaded" in warnings


def test_a_password_in_a_url_is_secret_and_never_recorded(node):
    node.write(staticPodURL="https://user:marked7q4z@example.org/pods")
    own, hidden = report(node), Secrets()
    hidden.learn({"lasting": {"kubelet": own}})
    assert "marked7q4z" not in hidden.mask(own["others"]["staticPodURL"])
    assert "staticPodURL" not in recorded(node, own, all_fields=True)[0]
