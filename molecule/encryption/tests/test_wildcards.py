"""A wildcard leaves nothing that is served in plain text."""

import base64
import json

import yaml

GROUP = "example.org"
# The API server keeps these for itself, and never encrypts them.
NO_OBJECTS = ("/registry/masterleases/", "/registry/peerserverleases/", "/registry/ranges/")


def definition(kind, version):
    schema = {"openAPIV3Schema": {"type": "object"}}
    spec = {
        "group": GROUP,
        "scope": "Cluster",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return {**head, "metadata": {"name": f"{kind.lower()}s.{GROUP}"}, "spec": spec}


def stateful_set():
    """Its ControllerRevision takes an update only with the same bytes, which Go has escaped in its own way."""
    labels, container = {"app": "odd"}, {"name": "odd", "image": "none", "args": ["a && b <é> \u2028 \U0001f600"]}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "odd"}, "spec": spec}


def create(host, documents):
    host.put("/root/objects.yaml", yaml.safe_dump_all(documents))
    host.kubectl("create -f /root/objects.yaml")


def in_plain_text(host):
    found = json.loads(host.sh(host.etcdctl("get --prefix /registry/ -w json")))["kvs"]
    values = {base64.b64decode(each["key"]).decode(): base64.b64decode(each["value"]) for each in found}
    return [
        key for key, value in values.items() if not value.startswith(b"k8s:enc:") and not key.startswith(NO_OBJECTS)
    ]


def test_everything_is_encrypted_even_outside_its_groups_preferred_version(cluster):
    first, kinds = cluster.first, {"Widget": "v1", "Gadget": "v1alpha1"}
    create(first, [definition(kind, version) for kind, version in kinds.items()])
    create(first, [stateful_set()])
    first.kubectl("wait --for condition=established crd --all")
    first.kubectl("wait --for jsonpath={.status.currentRevision} statefulset odd")
    create(
        first, [{"apiVersion": f"{GROUP}/{at}", "kind": kind, "metadata": {"name": "a"}} for kind, at in kinds.items()]
    )
    assert f"/registry/{GROUP}/gadgets/a" in in_plain_text(cluster.etcd[0])
    wanted = {"day2_encryption": "enabled", "day2_encryption_resources": ["*.*", "secrets"]}
    cluster.forget_back_off()
    cluster.play("encryption", **wanted).succeeds()
    assert in_plain_text(cluster.etcd[0]) == []
    assert first.kubectl(f"get gadgets.{GROUP} -o name") == f"gadget.{GROUP}/a"
    cluster.assert_nothing_to_do("encryption", **wanted)
