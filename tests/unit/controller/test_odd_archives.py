"""Files that are no archive, and tar entries that a backup never writes. Each gets a quick, short refusal."""

import os
import signal
import subprocess
import tarfile

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import age
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore import reading
from unit.controller.test_archives import FILES, SNAPSHOT, new_identity, tar


@pytest.fixture(autouse=True)
def no_hang():
    def give_up(*_):
        raise TimeoutError("it hangs")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, 60, 1)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


@pytest.fixture
def read(tmp_path):
    identity = new_identity(tmp_path / "key")
    (tmp_path / "out").mkdir()

    def read(plain, damage=bytes, options=()):
        done = subprocess.run(["age", "-e", "-i", identity, *options], input=plain, capture_output=True, check=True)
        (tmp_path / "archive").write_bytes(damage(done.stdout))
        return reading.open_archive(str(tmp_path / "archive"), identity, str(tmp_path / "out"))

    return read


def refusal(read, *given):
    with pytest.raises(Day2Error) as caught:
        read(*given)
    text = str(caught.value)
    assert len(text) < 400 and "\\x00" not in text and "in clear" not in text, text[:1000]
    return text


NO_ARCHIVE = {
    "its first 64 KiB are zeros": (lambda data: bytes(65536) + data[65536:], "does not begin like an age file"),
    "a plain snapshot": (lambda _: SNAPSHOT, "plain etcd snapshot"),
    "a plain tar file": (lambda _: tar(), "does not begin like an age file"),
    "zeros within its header": (lambda data: data[:22] + bytes(200_000) + data[22:], "damaged or cut short"),
}


@pytest.mark.parametrize("name", NO_ARCHIVE)
def test_a_file_that_age_cannot_open(read, name):
    damage, says = NO_ARCHIVE[name]
    assert says in refusal(read, tar(), damage)


def test_a_long_complaint_does_not_block_encryption(tmp_path):
    with open(tmp_path / "out", "wb") as file, pytest.raises(Day2Error, match="age says") as caught:
        age.encrypt([bytes(1 << 20)], ["age1" + "x" * 100_000], file)
    assert len(str(caught.value)) < 400


def header(kind, data=b"", name="entry", size=None):
    entry = tarfile.TarInfo(name)
    entry.type, entry.size = kind, len(data) if size is None else size
    return entry.tobuf(tarfile.GNU_FORMAT) + data + bytes(-len(data) % 512)


def sparse(name, size):
    entry = tarfile.TarInfo(name)
    entry.pax_headers = {"GNU.sparse.map": "0,0", "GNU.sparse.size": str(size)}
    return entry.tobuf(tarfile.PAX_FORMAT)


ODD_ENTRIES = {
    "a sparse snapshot": (sparse("snapshots/etcd.db", 1 << 26), "sparse"),
    "an old-style sparse file": (header(tarfile.GNUTYPE_SPARSE), "sparse"),
    "a chain of pax headers": (header(tarfile.XHDTYPE, b"13 comment=x\n") * 3000, "chain of extended headers"),
    "a chain of long names": (header(tarfile.GNUTYPE_LONGNAME, b"name") * 3000, "chain of extended headers"),
    "a huge pax header": (header(tarfile.XHDTYPE, size=1 << 28), "impossible size"),
    "a negative size": (header(tarfile.REGTYPE, size=-512), "impossible size"),
    "a pax record of no length": (header(tarfile.XHDTYPE, b"0 a=b\n"), "damaged header"),
    "endless folders": (header(tarfile.DIRTYPE) * 20_001, "more than 20,000 entries"),
    "a long name": (header(tarfile.GNUTYPE_LONGNAME, b"n" * 9000) + header(tarfile.REGTYPE), "not what its index"),
}


@pytest.mark.parametrize("name", ODD_ENTRIES)
def test_a_tar_entry_that_no_backup_has(read, name):
    entries, says = ODD_ENTRIES[name]
    assert says in refusal(read, entries + tar())


@pytest.mark.parametrize("kind", ["gnu", "posix"])
def test_an_archive_that_tar_has_packed_anew_still_opens(read, tmp_path, kind):
    files, folder = {**FILES, f"hosts/cp1/{'long/' * 60}name é": os.urandom(700)}, tmp_path / "opened"
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=tar(files), cwd=folder, check=True)
    packed = subprocess.run(["tar", "-c", f"--format={kind}", "."], cwd=folder, check=True, capture_output=True).stdout
    assert set(read(packed, options=["--armor"]).files) == {*files, "index.json"} - {"snapshots/etcd.db"}
