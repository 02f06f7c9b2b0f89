"""Flags with which everything would get ready, and something stop working."""

import json

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.encryption import PLAIN, Encryption, key_of
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from unit.host.folder import FLAGS, PKI, Folder, certificate, pem

API, ISSUER, RANGE = "kube-apiserver", "service-account-issuer", "service-cluster-ip-range"
VERIFYING, SIGNING = "service-account-key-file", "service-account-signing-key-file"


@pytest.fixture
def folder(tmp_path):
    made = Folder(tmp_path)
    for name in ("sa", "next"):
        (made.pki / f"{name}.key").write_bytes(pem(certificate("CN=any")[1]))
        made.openssl(f"pkey -in {name}.key -pubout -out {name}.pub")
    made.manifest(API, {**FLAGS[API], ISSUER: "https://a", VERIFYING: f"{PKI}/sa.pub", SIGNING: f"{PKI}/sa.key"})
    return made


def spec(folder):
    return yaml.safe_load((folder.root / f"manifests/{API}.yaml").read_text())["spec"]


@pytest.mark.parametrize(
    ("flag", "value", "says"),
    [
        (
            ISSUER,
            "https://b",
            f'{ISSUER}: ["https://a", "https://b"], and then, in a second run, ["https://b", "https://a"]',
        ),
        ("api-audiences", "other", "Keep it: api-audiences: https://a,other"),
        (VERIFYING, f"{PKI}/next.pub", "would lose a key that verifies"),
        (SIGNING, f"{PKI}/next.key", "not every API server would accept the tokens"),
        (RANGE, "10.100.0.0/16", "is unsafe"),
        (RANGE, "10.96.0.0/16", "is unsafe"),
        (RANGE, "fd00::/112,10.96.0.0/12", "is unsafe"),
        ("etcd-prefix", "/other", "would not find the objects"),
        ("etcd-servers-overrides", "/pods#https://192.0.2.9:2379", "would not find the objects"),
    ],
)
def test_it_is_refused_unless_one_insists(folder, flag, value, says):
    before = folder.contents()
    with pytest.raises(Day2Error) as refusal:
        folder.flags(API, args={flag: value})
    assert says in str(refusal.value) and f"list {flag} in day2_allow_unsafe_flags" in str(refusal.value)
    assert folder.contents() == before and folder.flags(API, args={flag: value}, insist=[flag])["changed"]


@pytest.mark.parametrize(
    "flags",
    [
        {ISSUER: ["https://a", "https://b"]},
        {"api-audiences": "other,https://a"},
        {VERIFYING: [f"{PKI}/sa.pub", f"{PKI}/next.pub"]},
        {VERIFYING: f"{PKI}/sa.key"},
        {RANGE: "10.96.0.0/11,fd00::/112"},
        {"etcd-prefix": "registry/"},
        {"etcd-servers-overrides": "/events#https://192.0.2.9:2379"},
    ],
)
def test_the_safe_way_is_open(folder, flags):
    assert folder.flags(API, args=flags)["changed"]


def test_the_audit_logs_own_file_may_not_be_the_mount(folder):
    def audit(mount):
        volume = {"name": "audit", "hostPath": mount, "mountPath": mount}
        return folder.flags(API, args={"audit-log-path": "/var/log/audit/log"}, volumes=[volume])

    with pytest.raises(Day2Error, match="cannot be rotated"):
        audit("/var/log/audit/log")
    assert audit("/var/log/audit")["changed"]


def test_the_pods_grace_follows_the_shutdown_delay(folder):
    before = folder.contents()
    for delay, grace in (("70s", 135), ("1m10s", 135), ("5s", 70), (None, None)):
        folder.flags(API, args={"shutdown-delay-duration": delay})
        assert spec(folder).get("terminationGracePeriodSeconds") == grace
    assert folder.contents() == before


def test_a_longer_grace_of_the_users_stays(folder):
    path = folder.root / f"manifests/{API}.yaml"
    path.write_text(path.read_text() + "  terminationGracePeriodSeconds: 200\n")
    for delay in ("70s", None):
        folder.flags(API, args={"shutdown-delay-duration": delay})
        assert spec(folder)["terminationGracePeriodSeconds"] == 200


def test_which_keys_read_a_resource():
    def rule(resources, *providers):
        return {"resources": resources, "providers": providers}

    key, kms = {"aescbc": {"keys": [{"name": 1, "secret": "x"}]}}, {"kms": {"apiVersion": "v2", "name": "vault"}}
    rules = [
        rule(["events"], {"identity": {}}),
        rule(["secrets", "*.apps"], key, {"identity": None}),
        rule(["*."], kms),
    ]
    config = Encryption(json.dumps({"resources": rules}).encode())
    prefixes = {
        name: [each.prefix for each in config.keys_for(name)]
        for name in ("events", "pods", "deployments.apps", "jobs.batch")
    }
    assert prefixes == {
        "events": [""],
        "pods": ["k8s:enc:kms:v2:vault:"],
        "deployments.apps": ["k8s:enc:aescbc:v1:1:", ""],
        "jobs.batch": [""],
    }
    assert key_of(b"k8s:enc:aescbc:v1:1:\xff:data").prefix == "k8s:enc:aescbc:v1:1:" and key_of(b"k8s\0plain") == PLAIN
