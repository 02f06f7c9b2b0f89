"""Kubespray rewrites the file as the first key of the first provider, under the name `key`."""

import base64

import yaml
from cluster import encryption


def test_the_file_that_kubespray_would_write_reads_all_data(cluster):
    old = encryption.new_secret()
    encryption.restart_with(cluster, encryption.config(("key", old)))
    encryption.make_secrets(cluster, 50)
    words = encryption.contents(cluster.first)
    with encryption.secrets_in_use(cluster):
        cluster.play("encryption", day2_encryption="rotate").succeeds().says("kube_encrypt_secret_data: true")
    assert list(encryption.stored_with(cluster)) == ["secretbox:v1:key"]
    secret = yaml.safe_load(cluster.first.read(encryption.FILE))["resources"][0]["providers"][0]["secretbox"]["keys"][
        0
    ]["secret"]
    assert secret != old
    # It decodes the secret as text, and encodes it again.
    theirs = base64.b64encode(base64.b64decode(secret).decode("ascii").encode()).decode()
    encryption.restart_with(cluster, encryption.config(("key", theirs)))
    assert {encryption.contents(host) for host in cluster.control_plane} == {words}
