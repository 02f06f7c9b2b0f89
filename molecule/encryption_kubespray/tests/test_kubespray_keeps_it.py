"""Kubespray rewrites the file as the first key of the first provider, under the name `key`."""

import base64

import yaml
from cluster import encryption
from cluster.hosts import MANIFESTS

AGREES = {"kube_encrypt_secret_data": True}


def test_encryption_is_not_turned_on_until_the_inventory_agrees(cluster):
    with cluster.counting_starts() as started:
        cluster.play("encryption", day2_encryption="enabled").fails("Put `kube_encrypt_secret_data: true`")
        flag = {"encryption-provider-config": encryption.FILE}
        cluster.play("control_plane", day2_apiserver_extra_args=flag).fails("Kubespray would drop")
    assert not started
    for host in cluster.control_plane:
        assert not host.works(f"test -e {encryption.FILE} || grep encryption {MANIFESTS}/kube-apiserver.yaml")


def test_encryption_is_not_turned_off_until_the_inventory_agrees(cluster):
    cluster.play("encryption", day2_encryption="disabled", **AGREES).fails("`kube_encrypt_secret_data: false`")


def test_the_file_that_kubespray_would_write_reads_all_data(cluster):
    old = encryption.new_secret()
    encryption.restart_with(cluster, encryption.config(("key", old)))
    wrong = {**AGREES, "kube_encryption_algorithm": "aescbc"}
    cluster.play("encryption", day2_encryption="enabled", **wrong).fails("day2_encryption=rotate")
    encryption.make_secrets(cluster, 50)
    words = encryption.contents(cluster.first)
    with encryption.secrets_in_use(cluster):
        cluster.play("encryption", day2_encryption="rotate", **AGREES).succeeds().says("kube_encrypt_token:")
    assert list(encryption.stored_with(cluster)) == ["secretbox:v1:key"]
    secret = yaml.safe_load(cluster.first.read(encryption.FILE))["resources"][0]["providers"][0]["secretbox"]["keys"][
        0
    ]["secret"]
    assert secret != old
    # It decodes the secret as text, and encodes it again.
    theirs = base64.b64encode(base64.b64decode(secret).decode("ascii").encode()).decode()
    encryption.restart_with(cluster, encryption.config(("key", theirs)))
    assert {encryption.contents(host) for host in cluster.control_plane} == {words}
