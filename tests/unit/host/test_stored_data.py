"""A recovery and a restore take no turn, and still get the checks that keep stored data readable."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import restoring, reviving
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import smoke_requests
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.http import Reply
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import stored
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore.options import PROGRESS, STARTED
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state import State
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state_shapes import RESTORE_PLAN
from unit.host.folder import Folder


def test_a_recovery_installs_nothing_that_would_leave_data_unreadable(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    assert folder.call(reviving, step="install") == {"changed": False, "restarted": []}
    monkeypatch.setattr(stored, "refusal_reason", lambda *_: "a key would be lost")
    with pytest.raises(Day2Error, match=r"Not restarting kube-apiserver .*a key would be lost.*Nothing was changed"):
        folder.call(reviving, step="install")


def test_a_restore_fails_if_its_secrets_cannot_be_listed_to_the_end(tmp_path, monkeypatch):
    def names(path, limit):
        raise Day2Error(f"{path} cannot be decrypted (limit {limit})")

    accepted = Reply(200, b'{"status": {"token": "t", "authenticated": true}}')
    api = SimpleNamespace(ask=lambda *_, **__: accepted, get=lambda _: None, items=lambda _: [], names=names)
    monkeypatch.setattr(Access, "ready_api", lambda _: api)
    monkeypatch.setattr(Access, "other_api_servers", lambda _: [])
    monkeypatch.setattr(smoke_requests, "_own_node", lambda _: [])
    folder = Folder(tmp_path)
    plan = {"id": "r1", "archive": "a.tar", "clusters": {}}
    State(str(folder.state)).save({RESTORE_PLAN: plan, "phase": STARTED, "revision": 1}, PROGRESS)
    with pytest.raises(
        Day2Error, match=r"smoke test list-secrets .*/api/v1/secrets cannot be decrypted \(limit None\)"
    ):
        folder.call(restoring, step="smoke_test", plan=plan, timeout="1s")
