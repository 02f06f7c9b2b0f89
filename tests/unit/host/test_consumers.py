"""Which files another static pod uses."""

import os

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.consumers import wanted
from ansible_collections.day2.kubeadm.plugins.module_utils.node import consumers, files, processes
from unit.host.folder import Folder


@pytest.fixture
def used(tmp_path):
    folder = Folder(tmp_path)
    (folder.root / "notes.yaml").write_text("no: credentials\n")

    def ask(mounted, asked="pod", **container):
        container = {"name": "side", "volumeMounts": [{"name": "own", "mountPath": "/in"}], **container}
        volume = {"name": "own", "hostPath": {"path": str(folder.root / mounted)}}
        spec = {"containers": [{"name": "first"}, container], "volumes": [volume]}
        pod = {"kind": "Pod", "metadata": {"name": "pod"}, "spec": spec}
        (folder.root / "manifests/any-name").write_text(yaml.safe_dump(pod))
        found = consumers.find(wanted([asked], "it"), str(folder.root / "manifests"), files.read)
        return {each.name: [os.path.relpath(path, folder.root) for path in each.loads()] for each in found}

    return ask


def test_a_single_file_in_whichever_container(used):
    assert used("admin.conf") == {"pod": [], "pod/side": ["admin.conf"]}
    assert used("notes.yaml")["pod/side"] == []
    assert used("admin.conf", "day2-no-such-thing") == {}


def test_of_a_folder_what_it_names_or_else_all_credentials(used):
    assert used("pki", command=["x", "--cert", "/in/etcd/peer.crt"])["pod/side"] == ["pki/etcd/peer.crt"]
    assert used(".", env=[{"name": "KUBECONFIG", "value": "/in/admin.conf"}])["pod/side"] == ["admin.conf"]
    assert used(".")["pod/side"] == ["admin.conf", "kubelet.conf", "scheduler.conf"]


def test_a_mount_is_known_by_its_own_file_systems_path(monkeypatch):
    own = [("8:1", "/", "/"), ("8:2", "/hidden", "/etc/kubernetes"), ("8:3", "/@k8s", "/etc/kubernetes")]
    monkeypatch.setattr(processes, "_mounts", lambda _: [processes.Mount(*each) for each in own])
    assert processes.as_mounted(["/etc/kubernetes/admin.conf", "/etc/kubernetes", "/etc/kubernetes2"]) == {
        ("8:3", "/@k8s/admin.conf"),
        ("8:3", "/@k8s"),
        ("8:1", "/etc/kubernetes2"),
    }
