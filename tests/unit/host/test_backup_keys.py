"""A backup tries its encryption file on what etcd holds, and an incomplete archive never displaces a whole one."""

import base64
import contextlib
import itertools
import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Member
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import contents, snapshots
from ansible_collections.day2.kubeadm.plugins.module_utils.config.archive import surplus
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.backup import assemble, steps
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore.needed_keys import require_readable
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore.reading import open_archive
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from unit.controller.test_archives import SNAPSHOT, archive, new_identity
from unit.host.folder import FLAGS, PKI, Folder

FLAG, PATH = "encryption-provider-config", "/registry/secrets/default/one"
KEY, OBJECT = bytes(range(32)), b"k8s\0an object that fills more than two blocks"
# OBJECT under KEY, as libsodium encrypts it.
BOX = bytes.fromhex(
    "6465666768696a6b6c6d6e6f707172737475767778797a7b05d610f046cb98233c9d55883a104e116981eac95bd8ee86d29746f743a4d770"
    "5fde18c18dca276886612de66fabbde0c901d46c3858bb869979740973"
)
KINDS = ("secretbox", "aescbc", "aesgcm")


def stored(kind):
    nonce, padding = os.urandom(16), 16 - len(OBJECT) % 16
    cbc = Cipher(algorithms.AES(KEY), modes.CBC(nonce)).encryptor().update(OBJECT + bytes([padding]) * padding)
    gcm = nonce[:12] + AESGCM(KEY).encrypt(nonce[:12], OBJECT, PATH.encode())
    return f"k8s:enc:{kind}:v1:key:".encode() + {"secretbox": BOX, "aescbc": nonce + cbc, "aesgcm": gcm}[kind]


def provider(kind, name="key", secret=KEY):
    return {kind: {"keys": [{"name": name, "secret": base64.b64encode(secret).decode()}]}}


class Site:
    """A control-plane host with a timer. Its etcd holds `values`."""

    def __init__(self, base):
        self.base, self.folder, self.archives, self.values = base, Folder(base), base / "archives", {}
        self.identity = new_identity(base / "identity")
        self.recipient = subprocess.check_output(["age-keygen", "-y", self.identity], text=True).strip()

    def encrypt_with(self, *providers, resource="secrets"):
        (self.folder.pki / "keys.json").write_text(
            json.dumps({"resources": [{"resources": [resource], "providers": providers}]})
        )
        self.folder.manifest("kube-apiserver", {**FLAGS["kube-apiserver"], FLAG: f"{PKI}/keys.json"})

    def options(self):
        given = self.folder.options(folder=str(self.archives), recipients=[self.recipient], keep=1)
        return record(steps.Options, given)

    def back_up(self):
        return steps.into_own_folder(self.options())["name"]

    def names(self):
        return sorted(path.name for path in self.archives.glob("*.age"))

    def newest_index(self):
        return open_archive(str(self.archives / self.names()[-1]), self.identity, str(self.base)).index

    def read_values(self, prefix):
        for path, value in self.values.items():
            if isinstance(value, Exception):
                raise value
            yield from [(path, value)] if path.startswith(prefix) else []


@pytest.fixture
def site(tmp_path, monkeypatch):
    found, hours = Site(tmp_path), itertools.count()
    etcd = SimpleNamespace(
        values=found.read_values, snapshot=lambda _: iter([(SNAPSHOT[:-32], 0), (SNAPSHOT[-32:], 0)])
    )
    member = Member("1", "node1", [], ["https://192.0.2.11:2379"])
    source = snapshots.Source(etcd, member, [member], {"header": {"revision": 7, "cluster_id": 1}})
    monkeypatch.setattr(snapshots, "source", lambda access, name: source)
    monkeypatch.setattr(contents, "value_at", lambda access, path: b"0123abcd-1111-2222-3333-444444444444")
    monkeypatch.setattr(steps, "exclusively", lambda *_: contextlib.nullcontext())
    monkeypatch.setattr(assemble, "utc_now", lambda: datetime(2030, 6, 1, tzinfo=UTC) + timedelta(hours=next(hours)))
    return found


SPOILT = {
    "the key is gone": lambda site, kind: site.encrypt_with(provider(kind, "another"), {"identity": {}}),
    "another key has its name": lambda site, kind: site.encrypt_with(provider(kind, secret=os.urandom(32))),
    "it is listed for another resource": lambda site, kind: site.encrypt_with(provider(kind), resource="configmaps"),
    "the flag is gone": lambda site, kind: site.folder.manifest("kube-apiserver", FLAGS["kube-apiserver"]),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SPOILT)
def test_a_missing_key_fails_the_backup_and_the_restore_until_it_is_back(site, name, kind):
    site.values = {PATH: stored(kind), "/registry/pods/default/one": OBJECT}
    site.encrypt_with(provider(kind, "newer", os.urandom(32)), provider(kind))
    whole = site.back_up()
    SPOILT[name](site, kind)
    for _ in range(2):
        with pytest.raises(Day2Error, match=rf"has failed.* lacks the key {kind}:v1:key .*1, such as {PATH}"):
            site.back_up()
    assert site.names()[:-1] == [whole]
    missing = site.newest_index()["missing_keys"]
    with pytest.raises(Day2Error, match=f"the archive lacks the key {kind}:v1:key"):
        require_readable(site.options().host, missing, [])
    require_readable(site.options().host, missing, [FLAG])
    site.encrypt_with(provider(kind))
    require_readable(site.options().host, missing, [])
    assert [site.back_up()] == os.listdir(site.archives)


@pytest.mark.parametrize(
    ("path", "value", "says"),
    [
        ("/registry/example.org/widgets/one", stored("aescbc"), "the key aescbc:v1:key"),
        (PATH, b"k8s:enc:kms:v2:vault:data", "the key kms:v2:vault"),
        (PATH, OBJECT, "the provider identity"),
        (PATH, stored("secretbox")[:30], "the key secretbox:v1:key"),
        (PATH, Day2Error("it timed out"), r"proof that its keys decrypt its data \(it timed out\)"),
    ],
    ids=["a kind that no rule names", "a KMS", "plain text", "a value that is cut short", "etcd does not answer"],
)
def test_whatever_is_not_proved_readable_fails_the_backup(site, path, value, says):
    site.encrypt_with(provider("secretbox"), {"kms": {"apiVersion": "v2", "name": "other"}})
    site.values = {"/registry/secrets/default/kms": b"k8s:enc:kms:v2:other:data"}
    whole = site.back_up()
    site.values[path] = value
    with pytest.raises(Day2Error, match=f"lacks {says}"):
        site.back_up()
    assert site.names()[0] == whole


def test_an_archive_without_a_cas_key_displaces_only_its_like(site):
    whole = site.back_up()
    (site.folder.pki / "ca.key").unlink()
    site.back_up()
    assert [whole, site.back_up()] == site.names()


def test_a_timer_prunes_as_usual_where_etcds_key_belongs_on_another_host(site):
    site.back_up()
    for path in ("manifests/etcd.yaml", "pki/etcd/ca.key"):
        (site.folder.root / path).unlink()
    for path in site.folder.pki.glob("etcd/[hps]*"):
        path.unlink()
    site.back_up()
    assert "the key of etcd-ca" in site.newest_index()["lacks"]
    assert os.listdir(site.archives) == site.names()[-1:]


@pytest.mark.parametrize(
    ("lacks", "keep", "going"),
    [("- a", 1, []), ("a -", 1, [1]), ("- a a -", 2, [2]), ("a b", 1, []), ("ab a", 1, [1]), ("- - a a a", 2, [3])],
)
def test_an_archive_goes_once_enough_newer_ones_hold_all_that_it_holds(lacks, keep, going):
    gaps = {archive(day): set(each) - {"-"} for day, each in enumerate(lacks.split(), 1)}
    assert surplus(gaps, max(gaps), keep, gaps) == list(map(archive, going))
