"""A host that has joined with plain kubeadm lacks the files that its flags name."""

import json

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils import renewal, turns
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.diagnosis import components
from ansible_collections.day2.kubeadm.plugins.module_utils.features.flags import peer_files, reconcile
from ansible_collections.day2.kubeadm.plugins.module_utils.node.host import Host
from ansible_collections.day2.kubeadm.plugins.module_utils.node.static_pod import StaticPod
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from unit.host.folder import FLAGS, PKI, Folder

API, FLAG = "kube-apiserver", "admission-control-config-file"
OUTER = {
    "apiVersion": "apiserver.config.k8s.io/v1",
    "kind": "AdmissionConfiguration",
    "plugins": [{"name": "ImagePolicyWebhook", "path": "inner.yaml"}],
}
FILES = {"outer.yaml": yaml.safe_dump(OUTER), "inner.yaml": "word: not-for-the-controller\n"}


@pytest.fixture
def hosts(tmp_path):
    """The last one has the flag, and none of the files."""
    folders = [Folder(tmp_path / name) for name in ("cp1", "cp2", "cp3")]
    for folder in folders:
        folder.manifest(API, {**FLAGS[API], FLAG: f"{PKI}/outer.yaml"})
        for name, text in FILES.items() if folder is not folders[-1] else ():
            (folder.pki / name).write_text(text)
            (folder.pki / name).chmod(0o640)
    return folders


def missing_on(folder, **wanted):
    options = record(reconcile.Options, folder.options(component=API, stage=True, check_mode=True, **wanted))
    return reconcile.run(options, turns.FEATURES).get("missing_files", {})


def bring(hosts, check_mode=False, missing=None):
    *peers, fresh = hosts
    missing = missing or missing_on(fresh)
    key = fresh.call(peer_files, check_mode, step="key")["public_key"]
    offers = {
        f"cp{number}": peer.call(peer_files, check_mode, step="offer", missing=missing, public_key=key)["offer"]
        for number, peer in enumerate(peers, 1)
    }
    assert "not-for-the-controller" not in json.dumps(offers)
    return fresh.call(peer_files, check_mode, step="stage", missing=missing, offers=offers)


@pytest.mark.parametrize("is_empty", [False, True], ids=["absent", "left empty by the kubelet"])
def test_they_come_from_a_peer_with_the_files_that_they_name(hosts, is_empty):
    fresh = hosts[-1]
    if is_empty:
        (fresh.pki / "outer.yaml").touch()
    host = Host(str(fresh.root), state_dir=str(fresh.state))
    (finding,) = components.next_start_findings(host, components.lacking_files(host, down=[API]))
    assert "outer.yaml: missing or empty" in finding["message"] and "day2.kubeadm.reconcile" in finding["message"]
    assert fresh.call(renewal, True)["components"][API]["is_amiss"]

    before = fresh.contents()
    assert len(bring(hosts, check_mode=True)["staged"]) == 2 and not fresh.state.exists()
    bring(hosts)
    assert fresh.contents() == before
    fresh.turn()
    assert fresh.contents() == {**before, **{f"pki/{name}": text.encode() for name, text in FILES.items()}}
    assert (fresh.pki / "inner.yaml").stat().st_mode & 0o777 == 0o640
    assert missing_on(fresh) == {}


def test_the_inventory_comes_first(hosts):
    given = {"path": f"{PKI}/outer.yaml", "content": FILES["outer.yaml"], "mode": 0o600, "secret": False}
    assert missing_on(hosts[-1]) == {API: [f"{PKI}/outer.yaml"]}
    assert missing_on(hosts[-1], files=[given]) == missing_on(hosts[-1], extra_args={FLAG: None}) == {}


def test_a_hosts_own_certificate_is_never_asked_for(hosts):
    (hosts[0].pki / "apiserver.key").unlink()
    assert missing_on(hosts[0]) == {}


@pytest.mark.parametrize("check_mode", [False, True])
def test_copies_that_differ_and_no_copy_at_all_are_refused(hosts, check_mode):
    (hosts[0].pki / "inner.yaml").write_text("word: another\n")
    with pytest.raises(Day2Error, match=r"inner\.yaml.*cp1, cp2 have different copies"):
        bring(hosts, check_mode)
    with pytest.raises(Day2Error, match=r"outer\.yaml.*no other control-plane host.*day2_files"):
        bring(hosts[-1:], check_mode)


def test_our_mount_leaves_no_empty_file_and_goes_when_no_flag_leads_to_it(tmp_path):
    folder, path = Folder(tmp_path), "/etc/kubernetes/outer.yaml"

    def volumes():
        return yaml.safe_load((folder.root / f"manifests/{API}.yaml").read_text())["spec"]["volumes"][1:]

    given = {"path": path, "content": FILES["outer.yaml"], "mode": 0o600, "secret": False}
    folder.flags(API, args={FLAG: path}, files=[given])
    assert [each["hostPath"] for each in volumes()] == [{"path": path, "type": "File"}]
    folder.flags(API, args={"v": 2})
    assert len(volumes()) == 1
    folder.flags(API, args={FLAG: None})
    assert volumes() == []


def test_a_users_volume_with_our_prefix_stays(tmp_path):
    folder, volume = Folder(tmp_path), {"name": "day2-kms", "hostPath": "/run/kms", "mountPath": "/run/kms"}
    folder.flags(API, volumes=[volume])
    folder.flags(API, args={"v": 2})
    assert "day2-kms" in (folder.root / f"manifests/{API}.yaml").read_text()


def test_what_a_running_pod_lives_without_holds_up_nothing(hosts, monkeypatch):
    (hosts[0].pki / "outer.yaml").write_text("another: copy\n")
    missing = missing_on(hosts[-1])
    monkeypatch.setattr(StaticPod, "process", lambda _: "running")
    assert "different copies" in bring(hosts, missing=missing)["warnings"][0]
