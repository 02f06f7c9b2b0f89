"""The gate and the proof against states that a lab cannot hold still."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Member
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node.processes import Process
from ansible_collections.day2.kubeadm.plugins.module_utils.operations import gate, proof


def access_to(process, surveys=()):
    member = SimpleNamespace(
        name="etcd", flags={"name": ["m1"]}, process=lambda: process, starts=set, log=lambda: ["the last line"]
    )
    answers = iter(surveys)
    etcd = SimpleNamespace(
        survey=lambda: [Member(str(n), f"m{n}", [], [], trouble=each) for n, each in enumerate(next(answers), 1)]
    )
    return SimpleNamespace(host=SimpleNamespace(name="cp1", components={"etcd": member}), etcd=lambda name: etcd)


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
        proof.Proof(access_to(Process(7, 1, ["etcd"])), "etcd").wait(0)


def test_an_error_above_a_long_usage_text_is_quoted():
    log = ["Error: unknown flag: --port", *(f"Section {n}:\n      --flag" for n in range(50))]
    assert proof.telling_lines(log)[0] == log[0]
