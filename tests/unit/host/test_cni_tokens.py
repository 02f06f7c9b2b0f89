"""Tokens in the CNI's files hold up retire, and so does what cannot be read."""

import base64
import json
import os
import time

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import steps
from ansible_collections.day2.kubeadm.plugins.module_utils.node import cni
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rotation.keys import token_move
from unit.controller.test_key_moves import reports
from unit.host.node import Node


def token(kid="old", hours=24, **claims):
    expiry = {"exp": time.time() + hours * 3600} if hours else {}
    parts = (
        {"alg": "RS256", **({"kid": kid} if kid else {})},
        {"sub": "system:serviceaccount:a:cni", **expiry, **claims},
    )
    return ".".join(
        [*(base64.urlsafe_b64encode(json.dumps(each).encode()).decode().rstrip("=") for each in parts), "c2ln"]
    )


def kubeconfig(text):
    return f"kind: Config\nusers:\n- name: calico\n  user:\n    token: {text}\n"


@pytest.fixture
def retire(tmp_path, monkeypatch):
    """Write these files on a worker, and decide about retire with what that reports."""
    node = Node(tmp_path, monkeypatch)
    monkeypatch.setattr(cni, "DEFAULT_FOLDER", f"{tmp_path}/net.d")
    monkeypatch.setattr(cni, "RUNTIME_CONFIGS", [f"{tmp_path}/config.toml"])

    def decide(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace("BASE", str(tmp_path)))
        found = reports("issue")
        return token_move("retire", {**found, "w1": node.call(steps, step="node")}, found, forced=False)

    return decide


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"net.d/calico-kubeconfig": kubeconfig(token())}, id="Calico"),
        pytest.param({"net.d/multus.d/multus.kubeconfig": kubeconfig(f'"{token()}"')}, id="Multus"),
        pytest.param({"net.d/10.conf": json.dumps({"policy": {"k8s_auth_token": token("", 0)}})}, id="with no key id"),
        pytest.param({"net.d/10.conf": '{"kubeconfig":"BASE/own"}', "own": kubeconfig(token())}, id="named elsewhere"),
        pytest.param({"net.d/own": "user:\n  tokenFile: ../token", "net.d/../token": token()}, id="a token file"),
        pytest.param({"config.toml": ' conf_dir = "BASE/other"', "other/a": kubeconfig(token())}, id="another folder"),
    ],
)
def test_an_old_token_holds_up_retire_and_its_file_is_named(retire, files):
    with pytest.raises(Day2Error, match=f"{list(files)[-1]} on w1. Restart the DaemonSet that writes") as refusal:
        retire(files)
    assert "eyJ" not in str(refusal.value)


@pytest.mark.parametrize(
    "text", [token("new"), token(hours=-1), token("", sub="someone"), "none"], ids=["new", "expired", "foreign", "none"]
)
def test_a_new_expired_or_foreign_token_does_not(retire, tmp_path, text):
    (tmp_path / "net.d").mkdir()
    os.mkfifo(tmp_path / "net.d/pipe")
    (tmp_path / "net.d/circle").symlink_to(tmp_path / "net.d")
    (tmp_path / "net.d/dangling").symlink_to(tmp_path / "gone")
    assert retire({"net.d/calico-kubeconfig": kubeconfig(text)}).holders == []


@pytest.mark.parametrize("folder", ["net.d", "pods/uid/volumes/kubernetes.io~projected/api/..data"])
def test_what_cannot_be_read_is_unknown(retire, tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "loop").symlink_to("loop")
    with pytest.raises(Day2Error, match=r"Unknown, since they cannot be read: .*big \(it is larger.*loop \(Too many"):
        retire({f"{folder}/big": " " * (5 << 20)})


def test_a_pods_token_still_does(retire):
    bound = token(**{"kubernetes.io": {"namespace": "a", "pod": {"name": "web"}}})
    with pytest.raises(Day2Error, match="Pods that have one: a/web"):
        retire({"pods/uid/volumes/kubernetes.io~projected/api/..data/token": bound})
