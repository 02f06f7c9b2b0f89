"""What the drill makes of etcd's keys, and of an API server that cannot read some kind."""

from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import archive_copy, resources
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster.contents import object_at
from ansible_collections.day2.kubeadm.plugins.module_utils.config.encryption import Encryption
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.restore import inspection
from ansible_collections.day2.kubeadm.plugins.module_utils.node.sandbox import Unavailable
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore.inspection_text import (
    difference_lines,
    reading_lines,
)

KMS = {"kms": {"apiVersion": "v2", "name": "vault", "endpoint": "unix:///run/kms.sock"}}
LOCAL = {"secretbox": {"keys": [{"name": "a", "secret": "YQ=="}]}}


def encryption(**providers):
    rules = [{"resources": [name], "providers": each} for name, each in providers.items()]
    return Encryption(yaml.safe_dump({"kind": "EncryptionConfiguration", "resources": rules}).encode())


@pytest.mark.parametrize(
    ("key", "found"),
    [
        ("minions/w1", ("nodes", "", "w1")),
        ("services/specs/shop/web", ("services", "shop", "web")),
        ("services/endpoints/shop/web", ("endpoints", "shop", "web")),
        ("ingress/shop/web", ("ingresses", "shop", "web")),
        ("example.org/widgets/shop/a", ("widgets.example.org", "shop", "a")),
        ("example.org/gadgets/a", ("gadgets.example.org", "", "a")),
    ],
)
def test_a_key_is_named_as_kubectl_would(key, found):
    assert object_at(key) == found


def test_both_directions_are_listed_by_namespace():
    def keys(*pairs):
        return sorted((f"/registry/{key}", revision) for key, revision in pairs)

    gone = [(f"secrets/shop/s{number}", 1) for number in range(5)]
    archived = keys(*gone, ("minions/w1", 2), ("pods/a/same", 3), ("pods/a/edited", 4), ("leases/a/b", 5))
    live = keys(("pods/a/same", 3), ("pods/a/edited", 9), ("pods/a/new", 8), ("events/a/b", 7))
    assert list(difference_lines({"differences": inspection.differences("/registry/", archived, live)})) == [
        "Would come back, since the cluster no longer has them: 6 objects.",
        "  cluster-wide: nodes (w1)",
        "  in shop: secrets (s0, s1, s2 and 2 more)",
        "Would be lost, since they were created after the backup: 1 object.",
        "  in a: pods (new)",
        "Would lose their changes since the backup: 1 object.",
        "  in a: pods (edited)",
    ]


def test_what_needs_a_kms_is_not_verified_and_what_lacks_its_key_is_unreadable(monkeypatch):
    def pages(path, *_, **__):
        if not path.endswith("pods"):
            raise Day2Error("https://127.0.0.1:6443/api answers HTTP 500: no matching prefix found")
        return [{}, {}]

    kinds = [resources.Resource("", "v1", name) for name in ("secrets", "configmaps", "pods")]
    monkeypatch.setattr(resources, "stored", lambda api: kinds)
    keys = encryption(secrets=[KMS], configmaps=[LOCAL], pods=[LOCAL])
    found = {}
    inspection._read_all(SimpleNamespace(api=SimpleNamespace(pages=pages), encryption=keys), found)
    assert list(reading_lines(found)) == [
        "An API server has read 2 objects from the archive, among them these encrypted ones: pods (2).",
        "Not verified: secrets, which cannot be read without a KMS.",
        "Unreadable: configmaps (no matching prefix found)",
    ]


def test_the_sandbox_gets_no_kms_provider():
    written = yaml.safe_load(archive_copy._without_kms(encryption(secrets=[KMS, LOCAL], pods=[KMS])))
    providers = {each["resources"][0]: each["providers"] for each in written["resources"]}
    assert providers == {"secrets": [LOCAL], "pods": [{"identity": {}}]}


@pytest.mark.parametrize(
    ("status", "words", "kind"),
    [(2, "panic: page 7 is broken", archive_copy.Rejected), (2, "out of memory", Unavailable), (-9, "", Unavailable)],
)
def test_only_a_server_that_exits_by_itself_speaks_against_the_archive(status, words, kind):
    def request():
        raise Day2Error("refused")

    with pytest.raises(kind):
        archive_copy._await("etcd", SimpleNamespace(status=status, output=lambda: [words]), request)
