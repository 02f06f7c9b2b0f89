"""The process dies before each file operation in turn. The next run must make the host whole.

A killed process leaves the disk as it is at that moment, so one run is watched and each such state is kept.
The scenario `turns` kills a real module.
"""

import errno
import itertools
import os
import shutil
import sys

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import attempt
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import files
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from unit.host.folder import Folder

RENEWAL = {"names": ["apiserver"], "rotate_keys": True}
FLAGS = {"flags": {"kube-scheduler": {"args": {"v": 2}}}}
PAIR, MANIFEST = {"pki/apiserver.crt", "pki/apiserver.key"}, "manifests/kube-scheduler.yaml"
EVENTS = ("os.rename", "os.remove", "os.mkdir", "os.chmod", "os.chown", "os.symlink", "os.setxattr", "os.truncate")
WATCHERS = []


def before_each_operation(event, args):
    if WATCHERS and (event in EVENTS or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR))):
        watcher = WATCHERS.pop()
        watcher()
        WATCHERS.append(watcher)


sys.addaudithook(before_each_operation)


def failing(folder, full_disk=False, **options):
    """A turn whose proof fails."""

    def run():
        def place(write, real=files.place):
            if full_disk and write.path.startswith(str(folder.state)):
                raise OSError(errno.ENOSPC, "No space left on device")
            real(write)

        def prove(*_):
            patch.setattr(files, "place", place)
            raise Day2Error("it did not come up")

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Day2Error, match="it did not come up"):
            patch.setattr(attempt, "prove", prove)
            folder.turn(**options)

    return run


@pytest.fixture
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)  # slow, and it matters only when power fails
    made = Folder(tmp_path / "host", days_left=10)
    made.before, made.linked = made.contents(), getattr(request, "param", "") == "in place"
    link(made)
    return made


def link(folder):
    if folder.linked:
        os.link(folder.pki / "apiserver.key", folder.root.parent / "second name")


def every_crash(folder, work):
    """Yields once for each state that the work passes through, with the host put back in that state."""
    base, states = folder.root.parent, []

    def keep():
        state = {path: path.is_file() and path.read_bytes() for path in base.rglob("*") if path.name != "second name"}
        states.extend([] if state in states else [state])

    WATCHERS.append(keep)
    try:
        work()
    finally:
        WATCHERS.clear()
    assert len(states) > 15
    for state in states:
        shutil.rmtree(base)
        for path, data in sorted(state.items()):
            path.mkdir(parents=True) if data is False else path.write_bytes(data)
        link(folder)
        yield


def assert_whole(folder):
    certificate = x509.load_pem_x509_certificate((folder.pki / "apiserver.crt").read_bytes())
    assert (
        certificate.public_key() == load_pem_private_key((folder.pki / "apiserver.key").read_bytes(), None).public_key()
    )
    assert not [path for path in folder.state.rglob("index.json") if '"open"' in path.read_text()]
    assert set(folder.contents()) == set(folder.before)
    return {name for name, data in folder.contents().items() if data != folder.before[name]}


@pytest.mark.parametrize("folder", ["replaced", "in place"], indirect=True)
def test_a_change(folder):
    def run():
        folder.renew(**RENEWAL, stage=True)
        folder.turn(**FLAGS)

    for _ in every_crash(folder, run):
        run()
        assert assert_whole(folder) == {*PAIR, MANIFEST}


def test_a_change_that_is_not_staged(folder):
    for _ in every_crash(folder, lambda: folder.renew(**RENEWAL)):
        folder.renew(**RENEWAL)
        folder.turn()
        assert assert_whole(folder) == PAIR


@pytest.mark.parametrize(
    ("folder", "full_disk"), [("replaced", False), ("replaced", True), ("in place", False)], indirect=["folder"]
)
def test_an_undo(folder, full_disk):
    folder.renew(**RENEWAL, stage=True, stage_id="one")
    outcomes = []
    for _ in every_crash(folder, failing(folder, full_disk, **FLAGS, stage_id="one")):
        folder.turn()
        outcomes.append(assert_whole(folder))
    assert [changed for changed, _ in itertools.groupby(outcomes)] == [set(), {*PAIR, MANIFEST}, set()]


def test_a_renewal_goes_on_after_an_undo_that_was_cut_short(folder):
    folder.renew(**RENEWAL, stage=True, stage_id="one")
    for _ in every_crash(folder, failing(folder, stage_id="one")):
        folder.renew(**RENEWAL, stage=True, stage_id="two")
        folder.turn(stage_id="two")
        assert assert_whole(folder) == PAIR


def test_a_rollback(folder):
    folder.renew(**RENEWAL, stage=True)
    folder.turn(**FLAGS, run_id="one")
    for _ in every_crash(folder, lambda: folder.turn(undo_run="one", run_id="two")):
        folder.turn(undo_run="one", run_id="three")
        assert assert_whole(folder) == set()


def test_a_rollback_of_a_change_that_was_cut_short(folder):
    folder.renew(**RENEWAL, stage=True)
    for _ in every_crash(folder, lambda: folder.turn(**FLAGS, run_id="one")):
        folder.turn(undo_run="one", run_id="two")
        assert assert_whole(folder) == set()
