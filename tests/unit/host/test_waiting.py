"""The gate and the proof against states that a lab cannot hold still."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import proof
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Member
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Inventory
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import gate
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import logs
from ansible_collections.day2.kubeadm.plugins.module_utils.node.processes import Process


def access_to(process, surveys=()):
    member = SimpleNamespace(
        name="etcd",
        flags={"name": ["m1"]},
        process=lambda: process,
        starts=set,
        is_pod=False,
        log=lambda: ["the last line"],
    )
    answers = iter(surveys)
    etcd = SimpleNamespace(
        survey_of_one_cluster=lambda: [
            Member(str(n), f"m{n}", [], [], error=each) for n, each in enumerate(next(answers), 1)
        ]
    )
    host = SimpleNamespace(name="cp1", components={"etcd": member}, restartable={"etcd": member}, consumers={})
    return SimpleNamespace(
        host=host, etcd=lambda name: etcd, etcd_for_locks=lambda: None, api=lambda: None, inventory=Inventory()
    )


def test_health_is_asked_afresh_before_each_restart(monkeypatch):
    monkeypatch.setattr(gate, "PATIENCE", -1)
    asking = gate.Gate(
        access_to(Process(7, 1, ["etcd"]), [(None, None, None), (None, None, "rebooting")]), None, "auto"
    )
    asking.require("etcd")
    with pytest.raises(Day2Error, match=r"Not restarting etcd on cp1: m3 is unhealthy \(rebooting\)"):
        asking.require("etcd")


def test_an_old_process_that_survives_is_named_after_a_bounded_wait():
    with pytest.raises(Day2Error, match=r"(?s)the old process \(PID 7\) is still running.*the last line"):
        proof.prove([proof.Proof(access_to(Process(7, 1, ["etcd"])), "etcd", replaces=Process(7, 1, ["etcd"]))], 0)


def test_one_that_is_proved_does_not_vouch_for_another(monkeypatch):
    monkeypatch.setattr(proof, "POLL", 0)
    monkeypatch.setattr(proof.health, "error_of", lambda access, component: None)
    well, gone = (
        proof.Proof(access_to(process), "etcd", may_be_stale=True) for process in (Process(7, 1, ["etcd"]), None)
    )
    proof.prove([well], 1)
    with pytest.raises(Day2Error, match="it is not running"):
        proof.prove([well, gone], 0.05)


def test_an_error_above_a_long_usage_text_is_quoted():
    log = ["Error: unknown flag: --port", *(f"Section {n}:\n      --flag" for n in range(50))]
    assert logs.relevant_lines(log)[0] == log[0]
