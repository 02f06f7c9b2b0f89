"""A question that fails gives "unknown", never the answer that reads as fine."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import leader_check
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.http import Closed
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_options import HostOptions
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import stored
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from unit.host.folder import FLAGS, Folder


def refuse(*_):
    raise Closed("connection refused")


DOWN = SimpleNamespace(get=refuse, mirror_pods=refuse)


def test_a_damaged_note_of_secret_flags_hides_every_value(tmp_path):
    folder = Folder(tmp_path)
    folder.manifest("kube-scheduler", {**FLAGS["kube-scheduler"], "master": "marked7q4z"})
    assert record(HostOptions, folder.options()).hidden.mask("a marked7q4z b") == "a marked7q4z b"
    folder.state.mkdir()
    (folder.state / "secret_flags.json").write_text("{")
    assert record(HostOptions, folder.options()).hidden.mask("a marked7q4z b") == "a ******** b"


def test_new_flags_are_tried_as_the_leader_if_the_present_one_cannot_be_seen():
    edits = {"kube-scheduler": [{"name": "v", "before": None, "after": "2"}]}
    assert leader_check.is_due(SimpleNamespace(node_name="cp1"), DOWN, "kube-scheduler", edits)
    assert not leader_check.is_due(SimpleNamespace(node_name="cp1"), DOWN, "kube-scheduler", {})


def access_with(peer):
    """This host's API server is down."""
    host = SimpleNamespace(node_name="cp1")
    return SimpleNamespace(
        host=host, ready_api=refuse, api=lambda server=None: server or DOWN, other_api_servers=lambda: [peer]
    )


def test_a_peer_is_asked_which_api_servers_have_no_encryption_file():
    pod = {"spec": {"nodeName": "cp2", "containers": [{"command": ["kube-apiserver"]}]}}
    assert stored._without_a_file(access_with(SimpleNamespace(mirror_pods=lambda _: [pod]))) == ["cp2"]
    with pytest.raises(stored.Unknown, match=r"no API server tells.*connection refused"):
        stored._without_a_file(access_with(DOWN))
