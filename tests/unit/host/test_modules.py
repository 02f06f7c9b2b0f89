"""The modules as Ansible runs them, on a folder that no kubelet watches."""

import json
import subprocess
import sys

import pytest
import yaml
from unit.host.folder import Folder, certificate, pem


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def call(folder, module, *flags, **args):
    command = [
        "ansible",
        "localhost",
        "-i",
        "localhost,",
        "-c",
        "local",
        "-e",
        f"ansible_python_interpreter={sys.executable}",
    ]
    args = json.dumps({"state_dir": str(folder.state), **args})
    done = subprocess.run(
        [*command, "-m", f"day2.kubeadm.{module}", "-a", args, *flags],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "Traceback" not in done.stdout + done.stderr and "met an unexpected error" not in done.stdout
    return json.loads(done.stdout[done.stdout.index("=> {") + 3 :])


def test_an_unwatched_manifest_is_only_written(folder):
    args = {
        "component": "etcd",
        "manifest_dir": str(folder.root / "manifests"),
        "extra_args": {"log-level": "warn", "enable-pprof": False},
    }
    before = folder.contents()
    assert call(folder, "static_pod_reconcile", "--check", **args)["changed"]
    assert folder.contents() == before
    done = call(folder, "static_pod_reconcile", **args)
    assert done["restarted"] == [] and "only written" in done["msg"]
    assert {"name": "enable-pprof", "before": None, "after": "false"} in done["changes"]
    assert set(folder.contents()) == set(before)
    assert not call(folder, "static_pod_reconcile", **args)["changed"]
    call(folder, "static_pod_reconcile", **{**args, "extra_args": dict.fromkeys(args["extra_args"])})
    assert folder.contents() == before


@pytest.mark.parametrize(
    ("component", "flags", "says"),
    [
        ("etcd", {"data-dir": "/data"}, "identity or data"),
        (
            "etcd",
            {"listen-client-urls": "https://192.0.2.11:2379"},
            "the API server reaches etcd at https://127.0.0.1:2379",
        ),
        ("kube-apiserver", {"authorization-mode": "Webhook"}, "would drop Node and RBAC"),
        ("kube-scheduler", {"config": "/etc/scheduler/config.yaml"}, "hostPath: /etc/scheduler"),
    ],
)
def test_refusals(folder, component, flags, says):
    before = folder.contents()
    result = call(
        folder,
        "static_pod_reconcile",
        component=component,
        manifest_dir=str(folder.root / "manifests"),
        extra_args=flags,
    )
    assert says in result["msg"] and "Nothing was changed" in result["msg"]
    assert folder.contents() == before


def test_the_discovery_file_embeds_every_ca_and_hides_its_token(folder, tmp_path):
    path, both = tmp_path / "discovery.yaml", tmp_path / "both.crt"
    both.write_bytes(pem(folder.cas["ca"][0]) + pem(certificate("CN=next")[0]))
    args = {"path": str(path), "server": "https://127.0.0.1:9", "ca_file": str(both), "verify": False}
    pins = call(folder, "discovery_kubeconfig", **args)["ca_cert_hashes"]
    digest = folder.openssl("x509 -in ca.crt -noout -pubkey | openssl pkey -pubin -outform der | sha256sum").split()[0]
    assert len(pins) == 2 and pins[0] == f"sha256:{digest}"
    assert set(yaml.safe_load(path.read_text())["clusters"][0]["cluster"]) == {"server", "certificate-authority-data"}
    assert path.stat().st_mode & 0o777 == 0o644

    assert "abcdef.0123" not in repr(call(folder, "discovery_kubeconfig", "--diff", token="abcdef.0123", **args))
    assert path.stat().st_mode & 0o777 == 0o600
    assert not call(folder, "discovery_kubeconfig", **args)["changed"]
    assert call(folder, "discovery_kubeconfig", path=str(path), state="absent")["changed"] and not path.exists()
