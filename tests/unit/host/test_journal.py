import errno
import json
from pathlib import Path

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import attempt, turn
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import files, journal
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state import State
from unit.host.folder import SERVER, Folder, certificate, pem

FLAGS = {"kube-scheduler": {"args": {"v": 2}}}


def failing_at(monkeypatch, number, error):
    real, calls = files.place, []

    def place(write):
        calls.append(write)
        if len(calls) == number:
            raise error
        real(write)

    monkeypatch.setattr(files, "place", place)


@pytest.mark.parametrize("number", range(1, 8))
def test_a_full_disk_leaves_the_old_pair(tmp_path, monkeypatch, number):
    folder = Folder(tmp_path, days_left=10)
    before = folder.contents()
    folder.renew(names=["apiserver"], rotate_keys=True, stage=True)
    failing_at(monkeypatch, number, OSError(errno.ENOSPC, "No space left on device", "a file"))
    with pytest.raises(Day2Error, match="No space left"):
        folder.turn()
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
        Folder(tmp_path).turn(undo_run="../other")


def failing_proof(monkeypatch, meanwhile=lambda: None):
    def prove(*_):
        meanwhile()
        raise Day2Error("it did not come up")

    monkeypatch.setattr(attempt, "prove", prove)


def test_settings_go_back_though_their_component_was_not_restarted(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    before = folder.contents()
    failing_proof(monkeypatch)
    with pytest.raises(Day2Error, match="The change was rolled back, and"):
        folder.turn(flags=FLAGS)
    assert folder.contents() == before


def test_a_file_that_could_not_go_back_is_named(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    manifest = folder.root / "manifests/kube-scheduler.yaml"
    failing_proof(monkeypatch, lambda: manifest.write_text(manifest.read_text() + "# by hand\n"))
    with pytest.raises(Day2Error, match=f"rolled back except for {manifest}"):
        folder.turn(flags=FLAGS)
    assert "# by hand" in manifest.read_text()


def test_an_edit_after_the_plan_is_not_overwritten(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    manifest = folder.root / "manifests/kube-scheduler.yaml"
    edited = manifest.read_text() + "# by hand\n"
    monkeypatch.setattr(turn, "require_fit", lambda *_, **__: manifest.write_text(edited))
    with pytest.raises(Day2Error, match=r"Someone changed .* during this turn.*Nothing was changed"):
        folder.turn(flags=FLAGS)
    assert manifest.read_text() == edited


def test_a_renewal_decides_again_under_the_lock(tmp_path, monkeypatch):
    folder, locked = Folder(tmp_path, days_left=10), State.locked
    theirs = certificate("CN=kube-apiserver", folder.cas["ca"], usages=[SERVER])
    monkeypatch.setattr(State, "locked", lambda *args: (folder.put("apiserver", theirs), locked(*args))[1])
    assert folder.renew(names=["apiserver"])["renewed"] == []
    assert folder.contents()["pki/apiserver.crt"] == pem(theirs[0])


@pytest.mark.parametrize("damage", [lambda path: path.write_bytes(path.read_bytes()[:-200]), Path.unlink])
def test_a_damaged_backup_is_not_installed(tmp_path, damage):
    folder = Folder(tmp_path)
    folder.renew(names=["apiserver"], force=True, run_id="one")
    folder.turn(flags=FLAGS, run_id="one")
    before = folder.contents()
    damage(next(folder.state.glob("backups/one/*/*-kube-scheduler.yaml")))
    with pytest.raises(Day2Error, match=r"The backup .* is damaged or gone.*Nothing was changed"):
        folder.turn(undo_run="one")
    assert folder.contents() == before


def test_runs_go_back_together_but_not_across_someone_elses_edit(tmp_path):
    folder = Folder(tmp_path)
    manifest = folder.root / "manifests/kube-scheduler.yaml"
    folder.turn(flags=FLAGS, run_id="one")
    manifest.write_text(edited := manifest.read_text() + "# by hand\n")
    folder.turn(flags={"kube-scheduler": {"args": {"v": 3}}}, run_id="two")
    assert "has been changed since" in folder.turn(undo_run="one,two")["warnings"][0]
    assert manifest.read_text() == edited


def test_what_is_not_ours_is_not_pruned(tmp_path):
    folder = Folder(tmp_path)
    (folder.state / "backups/by-hand").mkdir(parents=True)
    (folder.state / "backups/by-hand/ca.key").touch()
    for number in range(journal.KEEP_RUNS + 1):
        folder.renew(names=["apiserver"], force=True, run_id=f"run{number:02}")
    assert (folder.state / "backups/by-hand/ca.key").exists() and not (folder.state / "backups/run00").exists()


def without_each_key(document):
    for key in list(document) if isinstance(document, dict) else ():
        yield {name: value for name, value in document.items() if name != key}
        yield {**document, key: [7]}
        yield from ({**document, key: inner} for inner in without_each_key(document[key]))
    for item in document[:1] if isinstance(document, list) else ():
        yield from ([inner] for inner in without_each_key(item))


def test_a_state_file_that_lacks_a_key_is_refused_like_a_damaged_one(tmp_path):
    folder = Folder(tmp_path / "host", days_left=10, ca_days_left=100)
    folder.renew(names=["apiserver"], stage=True)
    folder.turn(flags=FLAGS, run_id="one")
    folder.renew(names=["etcd-peer"], stage=True)
    uses = {
        "staged/shared.json": lambda: folder.turn(True),
        "lifetimes.json": lambda: folder.renew(True, force=True, names=["apiserver"]),
        "flags/kube-scheduler.json": lambda: folder.turn(True, flags={"kube-scheduler": {"args": {"v": None}}}),
        "backups/one/000/index.json": lambda: folder.turn(True, undo_run="one"),
    }
    for name, use in uses.items():
        path, refused = folder.state / name, 0
        whole = path.read_text()
        for document in without_each_key(json.loads(whole)):
            path.write_text(json.dumps(document))
            try:
                use()
            except Day2Error as error:
                assert "is damaged" in str(error) or "newer release" in str(error)
                refused += 1
        path.write_text(whole)
        assert refused > 4


def test_a_staged_file_that_has_lost_its_content_is_not_taken_for_a_removal(tmp_path):
    folder = Folder(tmp_path, days_left=10)
    folder.renew(names=["apiserver"], stage=True)
    path = folder.state / "staged/shared.json"
    path.write_text(path.read_text().replace('"data"', '"dada"'))
    with pytest.raises(Day2Error, match=r"shared\.json is damaged"):
        folder.turn()
    assert (folder.pki / "apiserver.crt").exists()
