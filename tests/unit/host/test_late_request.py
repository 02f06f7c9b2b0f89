"""A kubelet may ask for its serving certificate seconds after its turn. The lab's kubelets are quicker."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import clock
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import serving
from ansible_collections.day2.kubeadm.plugins.module_utils.features.kubelet import proof


@pytest.mark.parametrize(
    ("serves", "asks_at", "is_approved", "waits"), [(True, 9, True, 9), (True, 999, False, 12), (False, 9, False, 0)]
)
def test_it_is_waited_for_although_the_proof_is_given_up(monkeypatch, serves, asks_at, is_approved, waits):
    slept, request = [], {"spec": {"username": "system:node:w1"}}
    monkeypatch.setattr(clock, "now", lambda: sum(slept))
    monkeypatch.setattr(clock, "sleep", slept.append)
    api = SimpleNamespace(serving_requests=lambda: [request] if clock.now() >= asks_at else [])
    monkeypatch.setattr(serving, "names_for", lambda *_: {})
    monkeypatch.setattr(serving, "approve", lambda *_: serving.Verdicts(["w1"], []))
    options = SimpleNamespace(
        settings=[{"node": "w1", "serves": serves}],
        allow_unsafe_flags=["configz"],
        timeout="300s",
        access=SimpleNamespace(ready_api=lambda: api),
        host=None,
        hosts={},
    )
    assert proof.after_turn(options) == {"changed": is_approved, "error": ""}
    assert sum(slept) == waits
