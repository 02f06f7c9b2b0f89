"""When a member that was told to stop gets SIGKILL. Old releases of etcd cannot be had for the lab."""

import signal
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import clock
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Etcd, Member
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import stopping
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error


@pytest.mark.parametrize(
    ("version", "flags", "files", "killed"),
    [
        *((version, {}, [], False) for version in ("3.3.27", "3.4.21", "3.5.0", "3.5.5", "unknown")),
        *((version, {}, [], True) for version in ("3.4.22", "3.5.6", "3.6.0")),
        ("3.5.16", {"unsafe-no-fsync": ["true"]}, [], False),
        ("3.5.16", {}, ["/var/lib/etcd/member/snap/db.tmp.123"], False),
    ],
)
def test_only_a_member_that_is_safe_to_kill(monkeypatch, version, flags, files, killed):
    signals, waits = [], []
    monkeypatch.setattr(stopping, "until", lambda _, seconds: waits.append(seconds))
    monkeypatch.setattr(stopping.processes, "output", lambda _: (0, f"etcd Version: {version}\nGit SHA: 0"))
    process = SimpleNamespace(pid=7, open_files=files, signal=signals.append)
    assert stopping.end(process, {**flags, "election-timeout": ["5000"]}) is killed
    assert signals == [signal.SIGKILL] * killed and waits[0] > 15


def after_a_kill(monkeypatch, members=("m1", "m2", "m3"), **hashes):
    etcd = Etcd.__new__(Etcd)
    etcd.hashes = lambda: {"m1": ("5", "a"), "m2": ("5", "a"), **hashes}
    etcd.members = lambda: [Member(name, name, [], [], False) for name in members]
    monkeypatch.setattr(clock, "until", lambda check, *_: check())
    return stopping.require_same_data(SimpleNamespace(etcd=lambda _: etcd, host=SimpleNamespace(name="e3")), "etcd")


def test_hashes_are_compared_after_a_kill(monkeypatch):
    assert after_a_kill(monkeypatch, m3=("5", "a")).endswith("the hashes show no difference.")
    with pytest.raises(Day2Error, match="the data of m3 differs"):
        after_a_kill(monkeypatch, m3=("5", "b"))


@pytest.mark.parametrize("third", [{"m3": ("6", "b")}, {}], ids=["another compaction", "no answer"])
def test_a_member_that_cannot_be_compared_is_named(monkeypatch, third):
    assert after_a_kill(monkeypatch, **third).endswith("the data of m3 could not be compared.")


def test_a_lone_member_is_not_said_to_agree(monkeypatch):
    assert after_a_kill(monkeypatch, ["m1"]).endswith("there is no other member to compare its data with.")
