import errno

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import files, journal
from ansible_collections.day2.kubeadm.plugins.module_utils.operations import turn
from unit.host.folder import Folder


class PowerCut(BaseException):
    pass


def failing_at(monkeypatch, number, error):
    real, calls = files.place, []

    def place(write):
        calls.append(write)
        if len(calls) == number:
            raise error
        real(write)

    monkeypatch.setattr(files, "place", place)


@pytest.mark.parametrize("number", range(1, 12))
def test_a_turn_cut_short_at_any_write_is_finished_by_the_next_run(tmp_path, monkeypatch, number):
    folder, options = Folder(tmp_path, days_left=10), {"names": ["apiserver"], "rotate_keys": True, "stage": True}
    folder.renew(**options)
    with monkeypatch.context() as patch, pytest.raises(PowerCut):
        failing_at(patch, min(number, 10), PowerCut())
        turn.run(folder.options(), False)
    folder.renew(**options)
    turn.run(folder.options(), False)
    assert folder.check()["apiserver"]["status"] == "ok"
    assert folder.openssl("x509 -noout -pubkey -in apiserver.crt") == folder.openssl("pkey -pubout -in apiserver.key")
    assert not turn.run(folder.options(), False)["changed"]


@pytest.mark.parametrize("number", range(1, 8))
def test_a_full_disk_leaves_the_old_pair(tmp_path, monkeypatch, number):
    folder = Folder(tmp_path, days_left=10)
    before = folder.contents()
    folder.renew(names=["apiserver"], rotate_keys=True, stage=True)
    failing_at(monkeypatch, number, OSError(errno.ENOSPC, "No space left on device", "a file"))
    with pytest.raises(Day2Error, match="No space left"):
        turn.run(folder.options(), False)
    assert folder.contents() == before


def test_only_the_latest_runs_keep_their_backups(tmp_path):
    folder = Folder(tmp_path)
    for number in range(journal.KEEP_RUNS + 2):
        folder.renew(names=["apiserver"], force=True, run_id=f"run{number:02}")
    assert sorted(path.name for path in folder.state.glob("backups/*")) == [
        f"run{number:02}" for number in range(2, 12)
    ]
    assert folder.state.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(("text", "says"), [("{", "is damaged"), ('{"format": 2}', "from a newer release")])
def test_state_that_cannot_be_read_is_named(tmp_path, text, says):
    folder = Folder(tmp_path, days_left=10)
    folder.state.mkdir()
    (folder.state / "lifetimes.json").write_text(text)
    with pytest.raises(Day2Error, match=f"lifetimes.json.* {says}"):
        folder.renew()


def test_a_run_id_cannot_name_another_folder(tmp_path):
    with pytest.raises(Day2Error, match="Use only letters"):
        turn.run(Folder(tmp_path).options(undo_run="../other"), False)
