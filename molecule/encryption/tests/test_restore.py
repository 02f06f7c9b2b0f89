"""Data that a restore brings back ends under today's key, as etcd itself and its files show."""

import pytest
import yaml
from cluster import encryption
from cluster.archives import Safe

WORD = "a-word-that-etcd-must-not-keep"


@pytest.fixture
def safe(tmp_path):
    return Safe(tmp_path)


def files_with_the_word(cluster):
    return [host.name for host in cluster.etcd if host.works(f"grep -qaF {WORD} /var/lib/etcd/member/snap/db")]


def words(cluster):
    return {host.kubectl("get secret kept -o jsonpath={.data.word} | base64 -d") for host in cluster.control_plane}


def keys(cluster):
    (text,) = {host.read(encryption.FILE) for host in cluster.control_plane}
    providers = yaml.safe_load(text)["resources"][0]["providers"]
    return [key for provider in providers for key in provider.get("secretbox", {}).get("keys", [])]


def test_an_archive_from_before_encryption_ends_encrypted(cluster, safe):
    cluster.first.kubectl(f"create secret generic kept --from-literal=word={WORD}")
    encryption.make_secrets(cluster, 20)
    cluster.play("backup", **safe.backup).succeeds()
    assert len(files_with_the_word(cluster)) == len(cluster.etcd)
    cluster.forget_back_off()
    cluster.play("encryption", day2_encryption="enabled").succeeds().says("write-ahead log")
    assert files_with_the_word(cluster) == []
    (key,) = keys(cluster)

    cluster.play("restore", day2_restore_confirm=True, **safe.restore()).succeeds()
    assert list(encryption.stored_with(cluster)) == [f"secretbox:v1:{key['name']}"]
    assert files_with_the_word(cluster) == []
    assert words(cluster) == {WORD}
    cluster.assert_nothing_to_do("encryption", day2_encryption="enabled")
    encryption.assert_an_upgraded_api_server_reads_every_secret(cluster, cluster.control_plane[-1])
    assert words(cluster) == {WORD}


def test_an_archive_whose_key_had_todays_name_ends_under_todays_key_alone(cluster, safe):
    """Kubespray names every key `key`, and its next run keeps only the first."""
    then, now = encryption.new_secret(), encryption.new_secret()
    cluster.first.kubectl("delete secrets --all --all-namespaces")
    encryption.restart_with(cluster, encryption.config(("key", then)))
    cluster.first.kubectl(f"create secret generic kept --from-literal=word={WORD}")
    cluster.play("backup", **safe.backup).succeeds()
    cluster.first.kubectl("delete secret kept")
    encryption.restart_with(cluster, encryption.config(("key", now)))

    cluster.play("restore", day2_restore_confirm=True, **safe.restore()).succeeds()
    assert keys(cluster) == [{"name": "key", "secret": now}]
    assert words(cluster) == {WORD}
    cluster.assert_nothing_to_do("restore", day2_restore_confirm=True, **safe.restore())
