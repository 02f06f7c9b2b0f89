"""Encryption at rest, as set up by hand and as seen in etcd."""

import base64
import contextlib
import json
import os
from collections import Counter
from pathlib import Path

import yaml

from .flags import by_kubeadm, flags_in, recorded
from .hosts import MANIFESTS, PKI, eventually

API = "kube-apiserver"
FILE = f"{PKI}/secrets_encryption.yaml"


def new_secret():
    return base64.b64encode(os.urandom(16).hex().encode()).decode()


def config(*keys, identity=True):
    """Return an encryption file with these keys, each a name and a secret."""
    providers = [{"secretbox": {"keys": [{"name": name, "secret": secret} for name, secret in keys]}}]
    rule = {"resources": ["secrets"], "providers": providers + [{"identity": {}}] * identity}
    return json.dumps(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [rule]}
    )


def restart_with(cluster, text):
    """Restart all API servers at once, with this encryption file."""

    def restart(host):
        old = host.sh("pgrep -of '^kube-apiserver '")
        path, manifest = host.sh(f"realpath {FILE}"), f"{MANIFESTS}/kube-apiserver.yaml"
        host.put(path, text)
        add = f"sed -i '/^    - kube-apiserver$/a\\    - --encryption-provider-config={path}' {manifest}"
        host.sh(
            f"grep -q encryption-provider {manifest} || {{ {add}; sleep 2; }}; kill -9 {old}; systemctl restart kubelet"
        )
        eventually(lambda: host.works("pgrep -f '^kube-apiserver .*encryption-provider'"), "the new API server")

    cluster.each(restart, cluster.control_plane)
    cluster.wait_until_healthy()


def stored_with(cluster):
    """How many Secrets etcd holds under each prefix."""
    host = cluster.etcd[0]
    heads = "import json, sys; print(*(each['value'][:120] for each in json.load(sys.stdin).get('kvs', [])))"
    found = host.sh(f'{host.etcdctl("get --prefix /registry/secrets/ -w json")} | python3 -c "{heads}"').split()
    values = [base64.b64decode(each) for each in found]
    return Counter(
        ":".join(each.decode("latin1").split(":")[2:5]) if each[:8] == b"k8s:enc:" else "plain" for each in values
    )


def make_secrets(cluster, count, namespace="default"):
    """Create Secrets named many-N, more quickly than kubectl would."""
    program = f"""
import http.client, json, ssl
from concurrent.futures import ThreadPoolExecutor
context = ssl._create_unverified_context()
context.load_cert_chain("{PKI}/apiserver-kubelet-client.crt", "{PKI}/apiserver-kubelet-client.key")
def make(numbers):
    connection = http.client.HTTPSConnection("localhost", 6443, context=context)
    for n in numbers:
        body = {{"metadata": {{"name": f"many-{{n}}"}}, "stringData": {{"word": f"{{n:1000}}"}}}}
        headers = {{"Content-Type": "application/json"}}
        connection.request("POST", "/api/v1/namespaces/{namespace}/secrets", json.dumps(body).encode(), headers)
        reply = connection.getresponse()
        assert reply.read() and reply.status in (201, 409), reply.status
list(ThreadPoolExecutor(8).map(make, (range(start, {count}, 8) for start in range(8))))
"""
    cluster.first.sh("python3 -", program)


def contents(host):
    """Return a digest of the Secrets named many-N, as this host's API server reads them."""
    template = "'{range .items[*]}{.metadata.name} {.data.word}{\"\\n\"}{end}'"
    return host.kubectl(f"get secrets -o jsonpath={template} | grep ^many- | sha256sum")


def assert_an_upgraded_api_server_reads_every_secret(cluster, host):
    """Real kubeadm writes this host's manifest from kubeadm-config, as an upgrade does."""
    assert "plain" not in stored_with(cluster)
    before, old = contents(cluster.first), host.sh(f"pgrep -of '^{API} '")
    assert "--encryption-provider-config" in flags_in(by_kubeadm(host, yaml.safe_load(recorded(cluster)), API))
    host.sh(
        f"cp $(find /root/dry/out -name {API}.yaml) {MANIFESTS}/{API}.yaml; kill -9 {old}; systemctl restart kubelet"
    )
    eventually(host.ready, "the API server that kubeadm has written")
    assert host.sh(f"pgrep -of '^{API} '") != old
    assert contents(host) == before


@contextlib.contextmanager
def secrets_in_use(cluster):
    client, folder = cluster.workers[0], "/root/secrets"
    cluster.first.attempt(
        "export KUBECONFIG=/etc/kubernetes/admin.conf; kubectl create serviceaccount client;"
        " kubectl create rolebinding client --clusterrole edit --serviceaccount default:client"
    )
    client.put(f"{folder}/token", cluster.first.kubectl("create token client --duration 2h"))
    client.put(f"{folder}/ca.crt", cluster.first.read(f"{PKI}/ca.crt"))
    client.put(f"{folder}/client.py", (Path(__file__).parent / "on_host/secrets_client.py").read_text())
    addresses = " ".join(host.ip for host in cluster.control_plane)
    client.sh(f"cd {folder}; rm -f out started; systemd-run -qGd -u secrets python3 client.py {addresses}")
    try:
        eventually(lambda: client.works(f"test -e {folder}/started"), "the first Secret", 60)
        yield
    finally:
        client.sh("systemctl stop secrets")
    found = json.loads(client.read(f"{folder}/out"))
    assert found["failed"] == [] and found["reads"] > 100, found
    for name, number in found["written"].items():
        assert int(cluster.first.kubectl(f"get secret {name} -o jsonpath={{.data.number}} | base64 -d")) >= number
