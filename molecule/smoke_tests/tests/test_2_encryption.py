"""No server may write what another cannot read, or lose a key that data needs."""

import base64
import json
import secrets

import pytest
from cluster.hosts import PKI

pytestmark = pytest.mark.slow
PATH = f"{PKI}/encryption.yaml"
KEY = {"secretbox": {"keys": [{"name": "one", "secret": base64.b64encode(secrets.token_bytes(32)).decode()}]}}
PLAIN = {"identity": {}}
ON, OFF = ({"day2_apiserver_extra_args": {"encryption-provider-config": each}} for each in (PATH, None))


def put(hosts, *providers):
    rule = {"resources": ["secrets"], "providers": providers}
    config = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [rule]}
    for host in hosts:
        host.put(PATH, json.dumps(config))


def listed_by_all(cluster):
    (found,) = set(cluster.each(lambda host: host.kubectl("get secrets -A -o name"), cluster.control_plane).values())
    return found


@pytest.mark.parametrize("limit", [[], ["--limit", "cp1"]])
def test_a_key_that_writes_at_once_is_refused(cluster, limit):
    put(cluster.control_plane, KEY, PLAIN)
    with cluster.unchanged():
        cluster.play("control_plane", *limit, **ON).fails("the other API servers cannot read", "in a second run")


def test_a_key_that_writes_at_once_is_caught(cluster, no_refusals, undone):
    with undone():
        cluster.play("control_plane", env=no_refusals, **ON).fails("the others can read its Secrets", "rolled back")
    assert "day2-witness" not in listed_by_all(cluster)


def test_a_key_that_first_only_reads_is_accepted(cluster):
    for providers in ((PLAIN, KEY), (KEY, PLAIN)):
        put(cluster.control_plane, *providers)
        cluster.forget_back_off()
        cluster.play("control_plane", **ON).succeeds()
    cluster.first.kubectl("create secret generic mine --from-literal a=b")
    assert "k8s:enc:secretbox" in cluster.first.sh(
        cluster.first.etcdctl("get /registry/secrets/default/mine") + "| cat -v"
    )
    assert "secret/mine" in listed_by_all(cluster)


def test_dropping_the_file_or_its_key_is_refused_and_so_is_a_rollback(cluster):
    says = "etcd holds secrets that were written with the key secretbox:v1:one, such as /registry/secrets/default/mine"
    with cluster.unchanged():
        cluster.play("control_plane", **OFF).fails(says)
        cluster.play("rollback").fails(says)
    put(cluster.control_plane[-1:], {"aesgcm": KEY["secretbox"]}, KEY, PLAIN)
    cluster.play("renew").fails("aesgcm:v1:one, which the other API servers cannot read")
    put(cluster.control_plane[-1:], PLAIN)
    with cluster.unchanged():
        cluster.play("renew").fails(says)
        cluster.play("check", day2_fail_on=["drift"]).fails(f"{PATH} differs between hosts: cp1, cp2 against cp3")
    put(cluster.control_plane[-1:], KEY, PLAIN)


def test_a_dropped_file_is_caught(cluster, no_refusals, undone):
    with undone():
        cluster.play("control_plane", env=no_refusals, **OFF).fails("cannot decrypt the Secrets", "rolled back")
    assert "secret/mine" in listed_by_all(cluster)
