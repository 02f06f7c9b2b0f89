"""When a member that was told to stop gets SIGKILL. Old releases of etcd cannot be had for the lab."""

import signal
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import stopping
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


@pytest.mark.parametrize(("third", "differs"), [(("5", "a"), False), (("6", "b"), False), (("5", "b"), True)])
def test_hashes_are_compared_after_a_kill(third, differs):
    etcd = SimpleNamespace(hashes=lambda: {"m1": ("5", "a"), "m2": ("5", "a"), "m3": third})
    access = SimpleNamespace(etcd=lambda name: etcd, host=SimpleNamespace(name="e3"))
    try:
        stopping.require_same_data(access, "etcd")
    except Day2Error as error:
        assert differs and "m3 has b" in str(error)
    else:
        assert not differs
