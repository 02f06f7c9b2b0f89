"""A file that the running process lives with blocks no restart. One that has broken since its start does."""

import time
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.checks.verify import require_fit
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.access import Access
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node.files import Write
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from ansible_collections.day2.kubeadm.plugins.module_utils.node.static_pod import StaticPod
from unit.host.folder import FLAGS, PKI, Folder, certificate, pem

API = "kube-apiserver"
TWICE = b"kind: Policy\nrules: []\nrules: []\n"
ABAC = b'{"apiVersion": "abac.authorization.kubernetes.io/v1beta1", "kind": "Policy", "spec": {}}\n' * 2
# flag, the file's name, its content
ODD = {
    "a key twice": ("audit-policy-file", "policy.yaml", lambda: TWICE),
    "a JSON object on each line": ("authorization-policy-file", "policy.json", lambda: ABAC),
    "never there": ("cloud-config", "cloud.conf", lambda: None),
    "a byte order mark": ("oidc-ca-file", "oidc.crt", lambda: b"\xef\xbb\xbf" + pem(certificate("CN=oidc")[0])),
}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def run_since(monkeypatch, started, flags):
    argv = [API, *(f"--{name}={value}" for name, value in {**FLAGS[API], **flags}.items())]
    process = SimpleNamespace(started=started, argv=argv, environ={}, identity="boot/1/1", alive=True)
    monkeypatch.setattr(StaticPod, "process", lambda pod: process if pod.name == API else None)


def verify(folder, writes=()):
    host = Host(str(folder.root), state_dir=str(folder.state))
    require_fit(Access(host), host.after(writes), [API], live_peers=False)


def install(folder, case):
    flag, name, content = ODD[case]
    if content():
        (folder.pki / name).write_bytes(content())
    folder.manifest(API, {**FLAGS[API], flag: f"{PKI}/{name}"})
    return {flag: f"{PKI}/{name}"}


@pytest.mark.parametrize(
    "flags", [{"cors-allowed-origins": r"//example\.com(:|$)"}, {"cloud-config": "/in/image.conf"}]
)
def test_what_is_no_file_of_the_hosts_blocks_nothing_even_when_it_is_down(folder, flags):
    folder.manifest(API, {**FLAGS[API], **flags})
    verify(folder)
    assert folder.renew(force=True)["warnings"] == []


@pytest.mark.parametrize("case", ODD)
def test_only_a_file_that_is_older_than_the_process_passes(folder, monkeypatch, case):
    flags = install(folder, case)
    run_since(monkeypatch, time.time() + 1, flags)
    verify(folder)
    run_since(monkeypatch, time.time() - 60, flags)
    with pytest.raises(Day2Error, match=ODD[case][1]):
        verify(folder)


@pytest.mark.parametrize("case", ODD)
def test_a_process_without_the_flag_proves_nothing(folder, monkeypatch, case):
    install(folder, case)
    run_since(monkeypatch, time.time() + 1, {})
    with pytest.raises(Day2Error, match=ODD[case][1]):
        verify(folder)


def test_a_manifest_that_only_the_kubelet_can_read_passes_once_it_runs(folder, monkeypatch):
    path = folder.root / f"manifests/{API}.yaml"
    text = path.read_text()
    path.write_text(f"{text}kind: Pod\n")
    run_since(monkeypatch, time.time() + 1, {})
    verify(folder)
    run_since(monkeypatch, time.time() - 60, {})
    with pytest.raises(Day2Error, match="repeats a key"):
        verify(folder)
    run_since(monkeypatch, time.time() + 60, {})
    path.with_suffix(".bak").write_text(text)
    with pytest.raises(Day2Error, match="defines the same pod"):
        verify(folder)


@pytest.mark.parametrize("content", [b"rules: [", None])
def test_what_the_turn_itself_writes_is_still_judged(folder, monkeypatch, content):
    run_since(monkeypatch, time.time() + 1, install(folder, "a key twice"))
    with pytest.raises(Day2Error, match=r"policy\.yaml"):
        verify(folder, [Write(str(folder.pki / "policy.yaml"), content)])
