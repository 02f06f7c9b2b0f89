"""One archive, from before a namespace was deleted and the encryption key replaced."""

import hashlib
import json
import re

import pytest
from cluster import encryption
from cluster.archives import Safe
from cluster.hosts import eventually

OLD_KEY, NEW_KEY, WORD = ("old", encryption.new_secret()), ("new", encryption.new_secret()), "a-word-in-a-secret"
SCRATCH = "find /var/lib/day2/scratch -mindepth 1"


@pytest.fixture(scope="module")
def safe(cluster, tmp_path_factory):
    host, safe = cluster.first, Safe(tmp_path_factory.mktemp("safe"))
    encryption.restart_with(cluster, encryption.config(OLD_KEY))
    host.put("/root/node.json", json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gone"}}))
    for words in ("namespace shop", f"secret generic kept -n shop --from-literal=word={WORD}", "-f /root/node.json"):
        host.kubectl(f"create {words}")
    cluster.play("backup", **safe.backup).succeeds()
    for words in ("delete namespace shop", "delete node gone", "create namespace later"):
        host.kubectl(words)
    encryption.restart_with(cluster, encryption.config(NEW_KEY))
    return safe


def with_encryption_file(safe, folder, text):
    """Return a copy of the archive that has another encryption file, and is otherwise in order."""
    opened = safe.unpack(folder / "opened")
    index = json.loads((opened / "index.json").read_text())
    (opened / index["keys"]["encryption"]).write_text(text)
    index["sha256"][index["keys"]["encryption"]] = hashlib.sha256(text.encode()).hexdigest()
    (opened / "index.json").write_text(json.dumps(index))
    return safe.pack(opened, folder / "changed.tar.age")


def test_the_drill_names_both_directions_and_reads_the_secrets(cluster, safe):
    with cluster.unchanged():
        run = cluster.play("restore", "--check", "-vvv", **safe.restore()).succeeds().hides(WORD).hides(OLD_KEY[1])
    back, lost = re.search("Would come back(.*)Would be lost(.*)Would lose their", run.text).groups()
    assert "namespaces (shop); nodes (gone)" in back and "in shop:" in back and "secrets (kept)" in back
    assert "namespaces (later)" in lost and "shop" not in lost and "minions" not in run.text
    assert re.search(r"An API server has read \d{3} objects .* encrypted ones: secrets \(\d\)", run.text)
    assert not cluster.first.sh(SCRATCH)


def test_a_key_that_does_not_fit_fails_the_drill(cluster, safe, tmp_path):
    archive = with_encryption_file(safe, tmp_path, encryption.config(("old", encryption.new_secret())))
    cluster.play("restore", "--check", **safe.restore(archive)).fails("cannot read the archive's secrets")


def test_a_killed_drill_leaves_no_data_and_no_server(cluster, safe):
    host, server = cluster.first, "pgrep -f '^day2-sandbox-etcd'"
    run = cluster.play("restore", "--check", **safe.restore())
    pid = eventually(lambda: host.attempt(server).stdout.strip(), "the sandbox", 60, pause=0.05)
    assert host.sh(f"{SCRATCH} -name db; kill -KILL $(ps -o ppid= {pid})")
    run.wait().says("Not verified: no API server has read the archive")
    eventually(lambda: not host.sh(SCRATCH) and not host.works("pgrep -f '^day2-sandbox'"), "the clean-up", 15)


def test_a_restore_shows_the_list_and_its_way_back_works(cluster, safe):
    host, archive = cluster.first, safe.newest
    cluster.forget_back_off()
    run = cluster.play("restore", day2_restore_confirm=True, **safe.restore()).succeeds()
    assert run.text.index("namespaces (later)") < run.text.index("Stage 2 of 3: everything", run.text.index("Would"))
    assert host.kubectl("-n shop get secret kept -o jsonpath={.data.word} | base64 -d") == WORD
    assert "later" not in host.kubectl("get namespaces") and safe.newest == archive

    way_back = re.search(r"run the same command with -e day2_restore_from=(\S+)", run.text)[1]
    cluster.forget_back_off()
    cluster.play("restore", day2_restore_confirm=True, **safe.restore(way_back)).succeeds()
    names = host.kubectl("get namespaces")
    assert "later" in names and "shop" not in names
