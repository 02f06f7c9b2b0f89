"""An archive brings the cluster back, whatever has happened to its data."""

import functools
import hashlib
import json

import pytest
from cluster import encryption, members
from cluster.archives import Safe, sh
from cluster.hosts import PKI, eventually

FIRST_KEY, CLEAR = encryption.new_secret(), "a-secret-in-clear"
OBJECTS = "get secrets,configmaps,deployments -o jsonpath='{range .items[*]}{.metadata.uid} {.data}{\"\\n\"}{end}'"


@pytest.fixture(scope="module")
def safe(tmp_path_factory):
    return Safe(tmp_path_factory.mktemp("safe"))


@pytest.fixture(scope="module")
def backed_up(cluster):
    encryption.restart_with(cluster, encryption.config(("key", FIRST_KEY)))
    cluster.first.kubectl(f"create secret generic kept --from-literal=word={CLEAR}")
    assert encryption.stored_with(cluster)["secretbox:v1:key"] == 1
    return cluster.first.kubectl(OBJECTS)


def assert_restored(cluster, backed_up):
    cluster.assert_healthy()
    assert {host.kubectl(OBJECTS) for host in cluster.control_plane} == {backed_up}
    assert len(set(members.hashes(cluster))) == 1
    assert not any(
        host.sh("find /etc/systemd/system /var/lib/etcd* -name 'day2-hold*' -o -name 'day2-new*'")
        for host in cluster.etcd
    )


def test_age_and_tar_open_a_backup(cluster, safe, backed_up, tmp_path):
    with cluster.unchanged():
        cluster.play("backup", "--check", **safe.backup).succeeds().says("would make")
        assert not safe.folder.exists() and not cluster.first.works("command -v age")
        run = cluster.play("backup", "-vvv", **safe.backup).succeeds()
    assert FIRST_KEY not in run.raw
    assert "The archive lacks" not in run.text
    assert [path.stat().st_mode & 0o777 for path in safe.folder.iterdir()] == [0o600]
    opened = safe.unpack(tmp_path / "opened")
    index = json.loads((opened / "index.json").read_text())
    found = {str(path.relative_to(opened)): path for path in opened.rglob("*") if path.is_file()}
    assert index["format"] == 1 and set(index["etcd"]) == set(members.clusters(cluster.etcd[0]))
    assert index["sha256"] == {
        name: hashlib.sha256(found[name].read_bytes()).hexdigest() for name in set(found) - {"index.json"}
    }
    for host in cluster.control_plane:
        for path in host.sh(f"realpath {PKI}/{{ca.key,front-proxy-ca.key,sa.key,sa.pub}} {encryption.FILE}").split():
            assert found[f"hosts/{host.name}{path}"].read_text() == host.read(path)
    own = "/etc/kubernetes/manifests/etcd.yaml" if members.is_stacked(cluster.etcd[0]) else "/etc/etcd-events.env"
    assert all(f"hosts/{host.name}{own}" in found for host in cluster.etcd)
    assert len(index["etcd"]["etcd"]["members"]) == 3


def test_only_the_newest_archives_are_kept(cluster, safe):
    others = [safe.folder / name for name in ("00000000-20200101T000000Z.tar.age", "mine.txt")]
    for path in others:
        path.touch()
    old = safe.newest
    cluster.play("backup", day2_backup_keep=1, **safe.backup).succeeds()
    assert not old.exists() and len(list(safe.folder.iterdir())) == 3
    for path in others:
        path.unlink()


def test_what_cannot_work_is_refused_with_nothing_stopped(cluster, safe, tmp_path):
    data, confirm = safe.newest.read_bytes(), {"day2_restore_confirm": True}
    (tmp_path / "cut").write_bytes(data[:-70_000])
    (tmp_path / "damaged").write_bytes(data[:99_000] + bytes([data[99_000] ^ 1]) + data[99_001:])
    opened = safe.unpack(tmp_path / "opened")
    index = json.loads((opened / "index.json").read_text())
    index["cluster"] = "0" + index["cluster"][1:-1] + "x"
    index["keys"]["signer"] = sh("openssl genrsa 2048 | openssl rsa -pubout").decode()
    (opened / "index.json").write_text(json.dumps(index))
    with cluster.unchanged():
        cluster.play("restore", **safe.restore()).fails("day2_restore_confirm", "Nothing was stopped")
        for archive, cause in (
            (tmp_path / "cut", "damaged or cut short"),
            (tmp_path / "damaged", "damaged or cut short"),
            (safe.pack(opened, tmp_path / "foreign"), "another cluster's archive"),
        ):
            cluster.play("restore", **safe.restore(archive), **confirm).fails(cause, "Nothing was stopped")
        cluster.play("restore", **Safe(tmp_path).restore(safe.newest), **confirm).fails("Check day2_backup_identity")
        cluster.play("restore", "--limit", f"!{cluster.etcd[1]}", **safe.restore(), **confirm).fails("must take part")
        last = cluster.etcd[-1]
        # etcd ends if it ever misses its own folder.
        last.sh(
            "mount -t tmpfs -o size=20M none /mnt; mkdir /mnt/member; mount --bind /var/lib/etcd/member /mnt/member;"
            " mount --rbind /mnt /var/lib/etcd"
        )
        try:
            cluster.play("restore", **safe.restore(), **confirm).fails("MiB free", "has stopped nothing")
        finally:
            last.sh("umount --lazy /var/lib/etcd /mnt")


def test_check_mode_proves_the_archive_and_says_what_would_be_lost(cluster, safe):
    cluster.first.kubectl("create configmap later")
    with cluster.unchanged():
        run = cluster.play("restore", "--check", **safe.restore()).succeeds()
    run.says(
        "in default: configmaps (later)",
        "encrypted ones: secrets",
        *(f"{host}: the archive restores" for host in cluster.etcd),
    )
    assert {host.sh("ls /var/lib/etcd") for host in cluster.etcd} == {"member"}


def test_every_members_data_is_lost(cluster, safe, backed_up, tmp_path, figure):
    first = cluster.first
    first.kubectl("delete secret kept")
    seen = {
        port: members.status(cluster.etcd[0], port)["header"]["revision"]
        for port in members.clusters(cluster.etcd[0]).values()
    }
    kubelet = cluster.workers[0].pids()
    cluster.each(members.wipe, cluster.etcd)
    if members.is_stacked(first):
        # The first host founds a cluster of its own, and the image is the only place that has etcdutl.
        cluster.each(members.start, cluster.etcd[:2])
        eventually(lambda: first.works(first.etcdctl("endpoint health")), "the empty cluster")
        cluster.play("backup", **safe.backup).fails("seems to have lost its data")
        cluster.each(lambda host: host.sh("rm /usr/bin/etcdutl; mv /usr/bin/etcdctl /root"), cluster.etcd)
    env = {"ANSIBLE_LOCAL_TEMP": str(tmp_path)}
    run = cluster.play("restore", "-vvv", env=env, **safe.restore()).until("Stop the control plane")
    # The snapshot holds this name in clear.
    waiting = [path.read_bytes() for path in tmp_path.glob("*/day2-snapshots/*")]
    assert waiting and not any(b"kube-root-ca.crt" in data for data in waiting)
    figure(f"restore took {run.succeeds().seconds:.0f}s")
    cluster.each(lambda host: host.sh("[ ! -e /root/etcdctl ] || mv /root/etcdctl /usr/bin"), cluster.etcd)
    assert FIRST_KEY not in run.raw and safe.identity.read_text().split()[-1] not in run.raw
    assert_restored(cluster, backed_up)
    # The Secrets that the archive held in clear get today's key too.
    assert set(encryption.stored_with(cluster)) == {"secretbox:v1:key"}
    for port, revision in seen.items():
        assert members.status(cluster.etcd[0], port)["header"]["revision"] > revision
    watch = f"get --raw '/api/v1/configmaps?watch=1&timeoutSeconds=5&resourceVersion={seen[2379]}'"
    assert json.loads(first.kubectl(watch))["object"]["code"] == 410
    first.kubectl("-n kube-public create deployment new --image none")
    eventually(lambda: first.kubectl("-n kube-public get pods -o name"), "the controllers to act")
    cluster.assert_leases_are_renewed()
    assert cluster.workers[0].pids() != kubelet
    cluster.play("check", day2_fail_on=["unhealthy"], day2_compare_hashes=True).succeeds()


def test_repeating_the_restore_does_nothing(cluster, safe):
    cluster.assert_nothing_to_do("restore", day2_restore_confirm=True, **safe.restore())
    cluster.assert_nothing_to_do("renew")


def test_a_killed_restore_is_finished_and_gets_the_key_that_its_data_needs(cluster, safe, backed_up):
    # An API server never gets ready while it cannot read a Secret.
    cluster.first.kubectl("delete secrets --all --all-namespaces")
    encryption.restart_with(cluster, encryption.config(("key", encryption.new_secret())))
    cluster.first.kubectl("create configmap only-in-the-old-data")
    revision, wanted = members.status(cluster.etcd[0])["header"]["revision"], safe.restore()
    cluster.play("restore", day2_restore_confirm=True, day2_force_restore=True, **wanted).until(
        "step | Start etcd"
    ).kill()
    last = cluster.control_plane[-1]
    last.reboot()
    assert last.pids() == []
    cluster.play("renew", "--limit", last.name, day2_force_renew=True).fails()
    cluster.play("check", day2_fail_on=["unhealthy"]).fails("day2.kubeadm.restore is under way here")
    cluster.play("restore", **wanted).succeeds().says("This run finishes the restore")
    assert_restored(cluster, backed_up)
    assert members.status(cluster.etcd[0])["header"]["revision"] > revision
    assert all(host.works("grep -rq only-in-the-old-data /var/lib/etcd/day2-old-*") for host in cluster.etcd)
    cluster.play("rollback").fails("a restore is not undone")


def test_the_timer_makes_archives_of_what_its_host_has(cluster, safe, tmp_path):
    wanted = {
        "day2_timer_backup_dir": "/var/backups/day2",
        "day2_timer_textfile": "/root/day2.prom",
        "day2_backup_recipients": safe.recipient,
        "day2_backup_keep": 1,
    }
    cluster.play("timer", **wanted).succeeds()
    for host in {cluster.first, cluster.etcd[0]}:
        host.sh("systemctl start day2-renew; sleep 1; systemctl start day2-renew")
        (name,) = host.sh("ls -A /var/backups/day2").split()
        made = host.sh(f"stat -c %Y /var/backups/day2/{name}")
        assert f'day2_backup_timestamp_seconds{{host="{host}",cluster_name="kubernetes"}} {made}' in host.read(
            "/root/day2.prom"
        )
        (tmp_path / "text").write_text(host.sh(f"base64 /var/backups/day2/{name}"))
        sh(f"base64 -d text > {name}", tmp_path)
        lacks = json.loads((safe.unpack(tmp_path / host.name, tmp_path / name) / "index.json").read_text())["lacks"]
        assert "the files of the other hosts" in lacks
        assert ("encryption file" in str(lacks)) == (host not in cluster.control_plane)
        drill = functools.partial(cluster.play, "restore", "--check", **safe.restore(tmp_path / name))
        if host not in cluster.control_plane:
            drill().fails("the archive has no encryption file")
        drill(day2_allow_unsafe_flags=["encryption-provider-config"]).succeeds().says("It lacks the files")
    cluster.play("timer", day2_timer_state="absent").succeeds()
