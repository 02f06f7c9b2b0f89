"""Encryption at rest, as set up by hand and as seen in etcd."""

import base64
import json
import os
from collections import Counter

from .hosts import MANIFESTS, PKI, eventually

FILE = f"{PKI}/secrets_encryption.yaml"


def new_secret():
    return base64.b64encode(os.urandom(16).hex().encode()).decode()


def config(*keys, identity=True):
    """Each key is a name and a secret."""
    providers = [{"secretbox": {"keys": [{"name": name, "secret": secret} for name, secret in keys]}}]
    rule = {"resources": ["secrets"], "providers": providers + [{"identity": {}}] * identity}
    return json.dumps(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [rule]}
    )


def restart_with(cluster, text):
    """All API servers at once."""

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
