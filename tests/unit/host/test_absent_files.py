"""`state: absent` in day2_files."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.given_files import absent_files
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.variables import Variables
from unit.controller.test_settings import settings
from unit.host.folder import FLAGS, PKI, Folder
from unit.host.node import Node
from unit.host.test_given_files import API, PATH, POLICY, apply, mounts, read

NULL = {API: {"args": {"audit-policy-file": None}}}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_the_file_goes_with_its_flag_and_mount_and_comes_back_with_them(folder):
    without = folder.contents()
    apply(folder, POLICY)
    before, removed = folder.contents(), [str(folder.root / "own.yaml")]
    assert folder.turn(True, flags=NULL, remove_files=[PATH])["removed"] == removed and folder.contents() == before
    assert folder.turn(run_id="one", flags=NULL, remove_files=[PATH])["removed"] == removed
    assert folder.contents() == without
    assert not folder.turn(flags=NULL, remove_files=[PATH])["changed"]
    folder.turn(undo_run="one")
    assert folder.contents() == before


def test_a_mount_of_ours_that_no_flag_needs_goes_with_the_file(folder):
    apply(folder, POLICY)
    manifest = folder.root / f"manifests/{API}.yaml"
    manifest.write_text(manifest.read_text().replace(f"--audit-policy-file={PATH}", "--v=1"))
    folder.turn(flags={API: {"absent_files": [PATH]}}, remove_files=[PATH])
    assert mounts(folder) == [PKI] and "own.yaml" not in folder.contents()


def named_by_a_flag(folder):
    folder.manifest("kube-scheduler", {**FLAGS["kube-scheduler"], "config": PATH})


def named_by_a_file(folder):
    (folder.root / "outer.yaml").write_text("apiVersion: v1\nplugins: [{path: own.yaml}]\n")
    folder.manifest(API, {**FLAGS[API], "admission-control-config-file": "/etc/kubernetes/outer.yaml"})


@pytest.mark.parametrize(
    ("prepare", "path", "cause"),
    [
        (named_by_a_flag, PATH, "kube-scheduler would still load it"),
        (named_by_a_file, PATH, "kube-apiserver would still load it"),
        (lambda folder: folder.other_pod("vip", PATH), PATH, "vip.yaml would still mount it"),
        (lambda folder: (folder.root / "manifests/odd.yaml").write_text("a: ["), PATH, "unknown whether .*odd.yaml"),
        (lambda folder: folder.other_pod("vip", "/a"), "/etc/kubernetes/manifests/vip.yaml", "static pod's manifest"),
        (lambda _: None, f"{PKI}/apiserver.key", "kube-apiserver would still load it"),
        (lambda _: None, PKI, "not a regular file"),
    ],
)
def test_what_is_refused(folder, prepare, path, cause):
    (folder.root / "own.yaml").write_text("plain text")
    prepare(folder)
    before = folder.contents()
    with pytest.raises(Day2Error, match=f"Not removing {path} .*{cause}"):
        folder.turn(remove_files=[path])
    assert folder.contents() == before


def test_of_a_symlink_only_the_link_goes(folder):
    (folder.root / "target").write_text("kept")
    (folder.root / "own.yaml").symlink_to("target")
    folder.turn(run_id="one", remove_files=[PATH])
    assert {"target", "own.yaml"} & set(folder.contents()) == {"target"}
    folder.turn(undo_run="one")
    assert (folder.root / "own.yaml").is_symlink()


def test_a_kubelets_file_comes_back_when_only_the_kubelets_change_is_undone(tmp_path, monkeypatch):
    node, path = Node(tmp_path, monkeypatch), tmp_path / "resolv.conf"
    path.write_text("nameserver 192.0.2.1\n")
    node.write(resolvConf=str(path))
    with pytest.raises(Day2Error, match="kubelet would still load it"):
        node.turn(remove_files=[str(path)])
    node.set({"resolvConf": None}, run_id="one", remove_files=[str(path)])
    assert not path.exists()
    node.turn(undo_run="one", undo_component="kubelet")
    assert path.exists() and node.fields()["resolvConf"] == str(path)


def test_a_worker_gets_the_paths_and_reads_no_other_entry():
    entries = [{"path": "/etc//a", "state": "absent"}, {"path": "/b", "src": "/no/such/file", "state": "present"}]
    assert settings("w1", day2_files=entries)["AbsentFiles"].paths == ["/etc/a"]
    assert absent_files(Variables(pytest.fail, {"day2_files": [{"path": "/b", "content": "{{ unset }}"}]}.get)) == []


@pytest.mark.parametrize(("state", "cause"), [("gone", "can be present or absent"), ("absent", "listed twice")])
def test_a_bad_entry_is_named(state, cause):
    with pytest.raises(Day2Error, match=cause):
        read({"path": PATH, "content": POLICY}, {"path": PATH, "state": state})
