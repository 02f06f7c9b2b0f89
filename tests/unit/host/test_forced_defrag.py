"""A forced defrag erases old values from members that would gain no room."""

import contextlib
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import ETCD
from ansible_collections.day2.kubeadm.plugins.module_utils.features.etcd import defrag
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state import State

STATUS = {"dbSize": 2 << 20, "dbSizeInUse": 2 << 20, "header": {"revision": 7}}


@pytest.fixture
def take(monkeypatch, tmp_path):
    """Take a step on a follower with a small, tight file. Return its result, and the calls to etcd and the gate."""
    asked = []

    def call(target, path, body, timeout):
        asked.extend([] if path == "maintenance/status" else [(path, body)])
        return STATUS

    gate = SimpleNamespace(
        leads=lambda member: False,
        require=lambda name, doing: asked.append("gate"),
        hand_over_leadership=lambda member: None,
    )
    stand_ins = {
        "Gate": lambda *_: gate,
        "exclusively": lambda *_: contextlib.nullcontext(),
        "DataFolder": lambda member: SimpleNamespace(path=str(tmp_path)),
        "require_room": lambda *_: None,
        "Proof": lambda *_, **__: None,
        "prove": lambda *_: None,
        "health": SimpleNamespace(client_endpoint=lambda member: None),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(defrag, name, stand_in)
    etcd = SimpleNamespace(call=call, health_error_at=lambda target: None, compare=lambda: ([], []))
    host = SimpleNamespace(
        name="e1", state=State(str(tmp_path)), components={ETCD: SimpleNamespace(name=ETCD, flags={})}
    )

    def step(name, **given):
        asked.clear()
        options = defrag.Options(step=name, **given)
        vars(options).update(host=host, access=SimpleNamespace(etcd=lambda name: etcd))
        return defrag.run(options), list(asked)

    return step


@pytest.mark.parametrize("step", ["compact", "followers", "leaders"])
def test_unforced_it_declines(take, step):
    result, asked = take(step)
    assert not result["changed"] and asked == []


def test_forced_it_compacts_and_then_defragments_once_under_the_gate(take):
    assert take("compact", force=True)[1] == [("kv/compaction", {"revision": 7, "physical": True})]
    result, asked = take("followers", force=True)
    assert asked == ["gate", ("maintenance/defragment", {})]
    assert take("leaders", force=True, done=result["defragmented"])[1] == []
