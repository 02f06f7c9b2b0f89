"""Reading an archive, with the real age; and which archives go."""

import hashlib
import io
import json
import shutil
import subprocess
import tarfile

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.archive import surplus
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.envelope import opened_stream
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore import reading

DATABASE = bytes(16) + bytes.fromhex("edda0ced") + b"a Secret in clear" * 8000
SNAPSHOT = DATABASE + hashlib.sha256(DATABASE).digest()
FILES = {"hosts/cp1/keys.yaml": b"a key", "snapshots/etcd.db": SNAPSHOT}


def tar(files=FILES, listed=None, links=(), **changes):
    index = {
        "format": 1,
        "created": "2030-06-01T00:00:00Z",
        "cluster": "uid",
        "etcd": {"etcd": {"revision": 7, "size": len(SNAPSHOT)}},
        "keys": {"encryption": "hosts/cp1/keys.yaml", "signer": ""},
        "lacks": [],
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in (listed or files).items()},
        **changes,
    }
    whole = io.BytesIO()
    with tarfile.open(fileobj=whole, mode="w") as made:
        for name, target in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            made.addfile(entry)
        for name, data in {**files, "index.json": files.get("index.json", json.dumps(index).encode())}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            made.addfile(entry, io.BytesIO(data))
    return whole.getvalue()


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def new_identity(path):
    subprocess.run(["age-keygen", "-o", path], capture_output=True, check=True)
    return str(path)


@pytest.fixture
def read(tmp_path):
    if not shutil.which("age"):
        pytest.skip("it needs the program age")
    own = new_identity(tmp_path / "key")
    (tmp_path / "out").mkdir()

    def read(plain, damage=bytes, identity=own):
        done = subprocess.run(["age", "-e", "-i", own], input=plain, capture_output=True, check=True)
        (tmp_path / "archive").write_bytes(damage(done.stdout))
        return reading.open_archive(str(tmp_path / "archive"), identity, str(tmp_path / "out"))

    return read


def test_a_snapshot_reaches_the_disk_only_sealed(read, tmp_path):
    opened, sealed = read(tar()), (tmp_path / "out/etcd").read_bytes()
    assert (opened.index["etcd"]["etcd"]["revision"], opened.files["hosts/cp1/keys.yaml"]) == (7, b"a key")
    assert b"in clear" not in sealed
    assert b"".join(opened_stream([sealed], opened.keys["etcd"])) == SNAPSHOT


def test_no_name_in_it_decides_where_anything_is_written(read, tmp_path):
    names = ("../climbed", f"{tmp_path}/absolute", "snapshots/../../climbed-too", "link/through")
    files = {**FILES, **dict.fromkeys(names, b"x")}
    with pytest.raises(Day2Error, match="is not what its index says"):
        read(tar(files, links=[("link", str(tmp_path))]))
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")} == {"key", "archive", "out", "out/etcd"}


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-1], lambda data: data[:70000], lambda data: flipped(data, 1000)],
    ids=["empty", "the last byte is gone", "half is gone", "a bit has flipped"],
)
def test_a_damaged_file_is_refused(read, damage):
    with pytest.raises(Day2Error, match=r"age says: .*damaged or cut short"):
        read(tar(), damage)


def test_a_wrong_identity_is_told_from_damage(read, tmp_path):
    with pytest.raises(Day2Error, match="Check day2_backup_identity"):
        read(tar(), identity=new_identity(tmp_path / "other"))


WRONG = {
    "no tar": (b"text" * 1000, "no whole tar archive"),
    "cut within the snapshot": (tar()[:50000], "no whole tar archive"),
    "cut before the index": (tar()[:1024], "no readable index.json"),
    "an index that is no JSON": (tar({**FILES, "index.json": b"[" * 9999}), "no readable index.json"),
    "a newer format": (tar(format=2, etcd="new"), "format 2, from a newer release"),
    "a revision that is text": (tar(etcd={"etcd": {"revision": "7", "size": 1}}), "index.json is damaged"),
    "a day that does not exist": (tar(created="2030-02-31T00:00:00Z"), "index.json is damaged"),
    "an index without etcd": (tar(etcd={}), "index.json is damaged"),
    "keys without a signer": (tar(keys={"cas": {}}), "index.json is damaged"),
    "a changed file": (tar({**FILES, "hosts/cp1/keys.yaml": b"other"}, FILES), "keys.yaml in it is not what"),
    "an unlisted file": (tar({**FILES, "more": b""}, FILES), "more in it is not what"),
    "a missing file": (tar(FILES, {**FILES, "gone": b""}), "gone in it is not what"),
    "no encryption file": (tar(keys={"encryption": "elsewhere", "signer": ""}), "elsewhere in it is not what"),
    "a link for a snapshot": (tar({"a": b""}, links=[("snapshots/etcd.db", "a")]), "etcd.db in it is not what"),
    "an unknown cluster": (
        tar(etcd={name: {"revision": 1, "size": 1} for name in ("etcd", "../x")}),
        "x.db in it is not what",
    ),
    "a damaged snapshot": (tar({**FILES, "snapshots/etcd.db": flipped(SNAPSHOT, 99)}), "checksum does not match"),
    "files beyond the limit": (tar({**FILES, "large": bytes(20000)}), "more than the limit"),
}


@pytest.mark.parametrize("name", WRONG)
def test_wrong_contents_are_refused(read, monkeypatch, name):
    monkeypatch.setattr(reading, "_ALL_FILES", 15000)
    plain, says = WRONG[name]
    with pytest.raises(Day2Error, match=says):
        read(plain)


def archive(day, cluster="0123abcd"):
    return f"{cluster}-203006{day:02}T000000Z.tar.age"


@pytest.mark.parametrize(
    ("newest", "keep", "going"),
    [(3, 0, []), (3, 1, [1, 2]), (3, 2, [1]), (3, 3, []), (3, 9, []), (1, 1, [2, 3]), (1, 2, [2])],
)
def test_only_the_oldest_of_this_clusters_archives_go_and_never_the_new_one(newest, keep, going):
    foreign = [archive(1, "ffffffff"), f"{archive(1)}.bak", f".{archive(1)}", "0123abcd-mine"]
    assert surplus([*foreign, *map(archive, (2, 3, 1))], archive(newest), keep) == list(map(archive, going))
