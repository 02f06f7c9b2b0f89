"""What may be reloaded, for the ages and versions that a lab cannot have."""

import hashlib
import time
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import reload
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_plan import HostPlan
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.stored_data import StoredData
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from ansible_collections.day2.kubeadm.plugins.module_utils.node.static_pod import StaticPod
from unit.host.folder import CLIENT, FLAGS, PKI, Folder, certificate, pem

API, DAY = "kube-apiserver", 86400


@pytest.fixture
def why_not(tmp_path, monkeypatch):
    def ask(leaf, name=API, *, days_up=0, edit=("", ""), flags=None, etcd=(3, 5, 16), error=None, days_left=10):
        folder = Folder(tmp_path, days_left=days_left)
        folder.manifest(name, {**FLAGS[name], **(flags or {})})
        manifest = folder.root / f"manifests/{name}.yaml"
        manifest.write_text(manifest.read_text().replace(*edit))
        process = SimpleNamespace(started=time.time() - days_up * DAY)
        monkeypatch.setattr(StaticPod, "process", lambda self: process)
        monkeypatch.setattr(StaticPod, "drift", lambda *_: [])
        monkeypatch.setattr(reload.staleness, "changed_files", lambda *_: [])
        monkeypatch.setattr(reload.stopping, "version_of", lambda _: etcd)
        monkeypatch.setattr(reload.health, "error_of", lambda *_: error)
        path = str(folder.pki / leaf)
        new = Write(path, pem(certificate("CN=new", folder.cas["ca"], 365, usages=[CLIENT])[0]))
        plan = HostPlan(files=[new], restarts={name: "due"}, to_load={name: [path]})
        reload.choose(SimpleNamespace(host=Host(str(folder.root), state_dir=str(folder.state))), plan, [StoredData()])
        assert (name in plan.reloads) != (name in plan.restarts)
        return plan.restarts.get(name)

    return ask


@pytest.mark.parametrize(
    ("leaf", "given"),
    [
        ("apiserver.crt", {}),
        ("apiserver.crt", {"days_up": 750}),
        ("apiserver.crt", {"days_up": 25, "edit": ("v1.34.3", "v1.32.0")}),
        ("apiserver-etcd-client.crt", {}),
        ("front-proxy-client.crt", {}),
        ("apiserver-kubelet-client.crt", {"days_left": -49 / 1440}),
        ("etcd/peer.crt", {"name": "etcd", "days_up": 2000}),
    ],
)
def test_these_reload(why_not, leaf, given):
    assert why_not(leaf, **given) is None


@pytest.mark.parametrize(
    ("leaf", "given", "says"),
    [
        ("ca.crt", {}, "only when it starts"),
        ("etcd/ca.crt", {"name": "etcd"}, "only when it starts"),
        ("apiserver.key", {"flags": {"service-account-key-file": f"{PKI}/apiserver.key"}}, "only when it starts"),
        ("apiserver.crt", {"days_up": 770}, "loopback"),
        ("apiserver.crt", {"days_up": 35, "edit": ("v1.34.3", "v1.32.0")}, "loopback"),
        ("apiserver.crt", {"edit": ("v1.34.3", "v1.24.17")}, "only 1.25 and later"),
        ("apiserver.crt", {"edit": ("v1.34.3", "latest")}, "only 1.25 and later"),
        ("apiserver.crt", {"edit": (f"ath: {PKI}\n", f"ath: {PKI}/apiserver.crt\n")}, "mounts single files"),
        ("apiserver.crt", {"error": "it has expired"}, "unhealthy"),
        ("apiserver-kubelet-client.crt", {"days_left": -51 / 1440}, "would expire before"),
        ("etcd/peer.crt", {"name": "etcd", "etcd": (3, 4, 30)}, "only 3.5 and later"),
    ],
)
def test_these_restart_and_say_why(why_not, leaf, given, says):
    assert says in why_not(leaf, **given)


ENCRYPTION = {"encryption-provider-config": f"{PKI}/encryption.yaml"}
RELOADING = {**ENCRYPTION, "encryption-provider-config-automatic-reload": "true"}


@pytest.mark.parametrize(
    ("given", "reloads"),
    [
        ({"flags": RELOADING}, True),
        ({"flags": ENCRYPTION}, False),
        ({"flags": RELOADING, "edit": ("v1.34.3", "v1.33.4")}, False),
    ],
)
def test_an_encryption_file_is_reloaded_only_where_a_metric_can_prove_it(why_not, given, reloads):
    assert (why_not("encryption.yaml", **given) is None) == reloads


@pytest.mark.parametrize(("loaded", "is_proved"), [(b"new", True), (b"old", False)])
def test_the_proof_is_the_digest_in_the_metrics(tmp_path, monkeypatch, loaded, is_proved):
    folder = Folder(tmp_path)
    folder.manifest(API, {**FLAGS[API], **RELOADING})
    (folder.pki / "encryption.yaml").write_bytes(b"new")
    sample = f'last_config_info{{hash="sha256:{hashlib.sha256(loaded).hexdigest()}"}} 1'
    access = SimpleNamespace(
        host=Host(str(folder.root), state_dir=str(folder.state)),
        api=lambda: SimpleNamespace(samples=lambda _: [sample]),
    )
    monkeypatch.setattr(StaticPod, "process", lambda _: SimpleNamespace(alive=True))
    monkeypatch.setattr(reload, "_serves_new_certificates", lambda *_: True)
    monkeypatch.setattr(reload, "_PATIENCE", 0)
    monkeypatch.setattr(reload.health, "error_of", lambda *_: None)
    monkeypatch.setattr(reload.staleness, "record", lambda *_, **__: None)
    assert reload.is_proved(access, API, [StoredData()]) == is_proved
