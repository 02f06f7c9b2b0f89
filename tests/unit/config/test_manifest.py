import json

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.listeners import probe_endpoint
from ansible_collections.day2.kubeadm.plugins.module_utils.config.manifest import Manifest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from unit.config.shapes import APISERVER, ETCD, KCM, SCHEDULER, UNTIDY_YAML, cases


def bare(**container):
    return Manifest(json.dumps({"kind": "Pod", "spec": {"containers": [container]}}))


def with_flag(text, name, value):
    manifest = Manifest(text)
    old = probe_endpoint(manifest.name, manifest.flags)
    manifest.set_flags({name: [value]})
    manifest.move_probes(old, probe_endpoint(manifest.name, manifest.flags))
    return Manifest(manifest.render())


def test_only_the_changed_lines_change():
    manifest = Manifest(ETCD["1.34"])
    manifest.set_flags({"snapshot-count": ["5"], "name": None, "log-level": ["a: b"]})
    assert manifest.render().decode() == (
        ETCD["1.34"]
        .replace("count=10000", "count=5")
        .replace("    - --name=cp1\n", "")
        .replace("    image:", "    - '--log-level=a: b'\n    image:")
    )


@cases(
    "before, after",
    {
        "every occurrence goes": ({"command": ["x", "--a=300", "--b", "--a=10"]}, {"command": ["x", "--a=1", "--b"]}),
        "separate value": ({"command": ["x", "--a", "2", "--b"]}, {"command": ["x", "--a=1", "--b"]}),
        "added to args": ({"command": ["x"], "args": ["--b"]}, {"command": ["x"], "args": ["--b", "--a=1"]}),
        "the image's entry point stays": ({}, {"args": ["--a=1"]}),
        "in both lists": (
            {"command": ["x", "--a=2"], "args": ["--a=3", "--b"]},
            {"command": ["x", "--a=1"], "args": ["--b"]},
        ),
        "across both lists": (
            {"command": ["x", "--a"], "args": ["2", "--b"]},
            {"command": ["x", "--a=1"], "args": ["--b"]},
        ),
    },
)
def test_set_flags(before, after):
    manifest = bare(**before)
    manifest.set_flags({"a": ["1"]})
    assert Manifest(manifest.render()).container == after


@cases(
    "text, name, value, probed, port",
    {
        "etcd 1.25": (ETCD["1.25"], "listen-metrics-urls", "http://localhost:9379", "http://localhost:9379", None),
        "etcd 1.34": (ETCD["1.34"], "listen-metrics-urls", "http://localhost:9379", "http://localhost:9379", 9379),
        "to the node's address": (
            ETCD["1.34"],
            "listen-metrics-urls",
            "http://192.0.2.10:2381",
            "http://192.0.2.10:2381",
            2381,
        ),
        "to a wildcard": (ETCD["1.34"], "listen-metrics-urls", "http://0.0.0.0:2381", "http://127.0.0.1:2381", 2381),
        "to IPv6": (ETCD["1.34"], "listen-metrics-urls", "http://[::1]:1", "http://[::1]:1", 1),
        "plain before TLS": (
            ETCD["1.34"],
            "listen-metrics-urls",
            "https://[::1]:1,http://[::1]:2",
            "http://[::1]:2",
            2,
        ),
        "API port": (APISERVER["1.34"], "secure-port", "443", "https://192.0.2.10:443", 443),
        "scheduler address": (SCHEDULER["1.34"], "bind-address", "192.0.2.10", "https://192.0.2.10:10259", 10259),
        "controller-manager 1.25": (KCM["1.25"], "secure-port", "1", "https://127.0.0.1:1", None),
        "1.14 probes the insecure port": (KCM["1.14"], "bind-address", "192.0.2.10", "http://127.0.0.1:10252", None),
    },
)
def test_probes_and_ports_move(text, name, value, probed, port):
    manifest = with_flag(text, name, value)
    assert [str(target) for target, _ in manifest.probes()] == [probed]
    assert [each["containerPort"] for each in manifest.container.get("ports", [])] == ([port] if port else [])


def test_moving_back_gives_the_same_file():
    moved = with_flag(ETCD["1.34"], "listen-metrics-urls", "http://localhost:9379").render()
    assert with_flag(moved, "listen-metrics-urls", "http://127.0.0.1:2381").render().decode() == ETCD["1.34"]


def test_an_exec_probe_is_no_http_probe():
    assert Manifest(ETCD["1.14"]).probes() == []


@pytest.mark.parametrize(
    "command", [["/bin/sh", "-c"], ["bash", "-ec"], ["/usr/bin/env", "sh", "-e", "-c"]], ids=" ".join
)
def test_a_shell_script_is_read_but_not_edited(command):
    manifest = bare(command=command, args=["# start\nexec etcd --name=\"a b\" \\\n --v '2' 2>&1"])
    assert manifest.flags == {"name": ["a b"], "v": ["2"]}
    with pytest.raises(FormatError, match="shell script"):
        manifest.set_flags({"v": ["3"]})


def test_references_to_the_environment():
    manifest = bare(command=["x"], env=[{"name": "A", "value": "1"}])
    wanted = {"known": ["$(A)"], "unknown": ["$(B)"], "dollars": ["a$$b"]}
    manifest.set_flags(wanted)
    assert manifest.flags == {**wanted, "known": ["1"]}
    assert manifest.flags_like(wanted) == wanted


@pytest.mark.parametrize(
    "image, version",
    [
        ("192.0.2.1:5000/etcd", None),
        ("etcd:latest", None),
        ("etcd:v3.5.4@sha256:12", (3, 5)),
        ("a:v1.30.2-eks.1", (1, 30)),
    ],
)
def test_version(image, version):
    assert bare(image=image).version == version


@cases(
    "path, found",
    {
        "inside": ("/etc/kubernetes/pki/etcd/ca.crt", ("/srv/pki/etcd/ca.crt", True)),
        "the folder itself": ("/etc/kubernetes/pki/", ("/srv/pki", True)),
        "same prefix": ("/etc/kubernetes/pki2/ca.crt", None),
        "climbing out": ("/etc/kubernetes/pki/../admin.conf", None),
        "hidden by another kind of volume": ("/etc/kubernetes/pki/tmp/a", None),
    },
)
def test_mounts(path, found):
    manifest = Manifest(KCM["1.34"])
    manifest.spec["volumes"].append({"name": "tmp", "emptyDir": {}})
    manifest.container["volumeMounts"].append({"name": "tmp", "mountPath": "/etc/kubernetes/pki/tmp"})
    assert manifest.mount_of(path) == found


@cases(
    "volume, mounts",
    {
        "new": ({"name": "audit", "hostPath": "/a", "mountPath": "/b"}, ["k8s-certs", "audit"]),
        "visible already": (
            {"name": "x", "hostPath": "/srv/pki/x", "mountPath": "/etc/kubernetes/pki/x", "readOnly": True},
            ["k8s-certs"],
        ),
        "at a path in use": ({"name": "mine", "hostPath": "/a", "mountPath": "/etc/kubernetes/pki/"}, ["mine"]),
    },
)
def test_volumes(volume, mounts):
    manifest = Manifest(KCM["1.34"])
    manifest.set_volume(volume)
    manifest = Manifest(manifest.render())
    assert [each["name"] for each in manifest.container["volumeMounts"]] == mounts
    assert manifest.mount_of(volume["mountPath"]) == (volume["hostPath"], "readOnly" in volume)
    manifest.set_volume(volume)
    assert not manifest.edited


@cases("untidy", {**UNTIDY_YAML, "JSON with tabs": lambda text: json.dumps(yaml.safe_load(text), indent="\t")})
def test_untidy_files_read_and_edit_alike(untidy):
    edit = ("listen-metrics-urls", "http://localhost:9379")
    assert with_flag(untidy(ETCD["1.34"]), *edit).pod == with_flag(ETCD["1.34"], *edit).pod


@cases(
    "text, reason",
    {
        "empty": ("# nothing\n", "it is empty"),
        "two pods": (f"{KCM['1.34']}---\n{KCM['1.25']}", "2 YAML documents"),
        "another kind": (KCM["1.34"].replace("kind: Pod", "kind: Job"), "not a pod"),
        "space after a colon in a flag": (KCM["1.34"].replace("elect=true", "elect: true"), "not a list of strings"),
    },
)
def test_refused(text, reason):
    with pytest.raises(FormatError, match=reason):
        Manifest(text)
