"""The Secrets in etcd, and which API server can read them. It shares no code with the product."""

import base64
import functools
import json
from typing import NamedTuple

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER

from .etcd_files import SizedNetwork
from .flags import KEYS
from .machines import shadow

FILE, SECRETS = "secrets_encryption.yaml", "/registry/secrets/kube-system/"

STOCK_CONFIG = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\napiServer: {}\n"


class Key(NamedTuple):
    prefix: str
    secret: str


PLAIN = Key("", "")


def file_with(name, secret):
    providers = [{"secretbox": {"keys": [{"name": name, "secret": secret}]}}, {"identity": {}}]
    rule = {"resources": ["secrets"], "providers": providers}
    return json.dumps({"kind": "EncryptionConfiguration", "resources": [rule]}, indent=1).encode()


@functools.lru_cache(64)
def keys_in(data):
    """The first one writes."""
    rules = yaml.load(data, yaml.CSafeLoader)["resources"] if data else []
    providers = next((rule["providers"] for rule in rules if "secrets" in rule["resources"]), [{"identity": {}}])
    return [
        Key(f"k8s:enc:{kind}:v1:{key['name']}:", key["secret"]) if key else PLAIN
        for provider in providers
        for kind, given in provider.items()
        for key in given.get("keys", [None])
    ]


def install(machine, data):
    """With None its API server begins without encryption."""
    path = f"{machine.folder}/{FILE}"
    shadow(path, f"{machine.folder}/state/key_rotation.json")
    machine.put(path, data)
    flags = {"client-ca-file": f"{machine.folder}/ca.crt", **({KEYS: path} if data else {})}
    machine.services[APISERVER].begin_with(flags)


class StoringNetwork(SizedNetwork):
    def __init__(self, world):
        super().__init__(world)
        # By name, the key that each was written with.
        self.secrets = {}
        self.kubeadm_config = {"data": {"ClusterConfiguration": STOCK_CONFIG}}

    @property
    def cluster_configuration(self):
        return self.kubeadm_config["data"]["ClusterConfiguration"]

    def write(self, machine, name):
        self.secrets[name] = keys_in(machine.services[APISERVER].process.keys)[0]

    def _store(self, path, body):
        if path != "kv/range" or "range_end" not in body:
            return super()._store(path, body)
        start, end = (base64.b64decode(body[name]).decode() for name in ("key", "range_end"))
        found = [(SECRETS + name, key.prefix + "...") for name, key in sorted(self.secrets.items())]
        return {"kvs": [{"key": encoded(key), "value": encoded(value)} for key, value in found if start <= key < end]}

    def _api(self, machine, method, path, body):
        status, answer = super()._api(machine, method, path, body)
        if status == 200 and path == "/api/v1":
            return 200, {"resources": [{"name": "secrets", "verbs": ["list", "update"]}]}
        if status == 200 and path.endswith("/configmaps/kubeadm-config"):
            if method == "PUT":
                self.world.effect("PUT of kubeadm-config")
                self.kubeadm_config = body
            return 200, self.kubeadm_config
        if status != 200 or "/secrets" not in path:
            return status, answer
        name = body["metadata"]["name"] if body else path.partition("/secrets/")[2]
        if not name:
            return 200, {"items": [{"metadata": {"namespace": "kube-system", "name": each}} for each in self.secrets]}
        if (name in self.secrets) == (method == "POST"):
            return 409 if method == "POST" else 404, {}
        if method != "GET":
            self.world.effect(f"{method} of the Secret {name}")
            self.write(machine, name)
        if method == "DELETE":
            del self.secrets[name]
        return 200, {}


def encoded(text):
    return base64.b64encode(text.encode()).decode()
