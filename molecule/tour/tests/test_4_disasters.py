"""backup, both restores and recover. These come late, since a failure here leaves the cluster down."""

from cluster import members
from cluster.archives import Safe
from cluster.hosts import PKI, STORE


def test_restore_brings_back_what_backup_saved(cluster, tmp_path):
    host, safe = cluster.first, Safe(tmp_path)
    host.kubectl("create secret generic kept --from-literal=word=saved")
    cluster.play("backup", **safe.backup).succeeds()
    assert (safe.unpack(tmp_path / "opened") / f"hosts/{host.name}{PKI}/ca.key").read_text() == host.read(
        f"{PKI}/ca.key"
    )
    host.kubectl("delete secret kept")
    cluster.play("restore_objects", day2_objects=[{"kind": "Secret", "name": "kept"}], **safe.restore()).succeeds()
    assert host.kubectl("get secret kept -o jsonpath={.data.word} | base64 -d") == "saved"
    host.kubectl("delete secret kept")
    revision = members.status(host)["header"]["revision"]

    cluster.play("restore", day2_restore_confirm=True, **safe.restore()).succeeds()
    assert host.kubectl("get secret kept -o jsonpath={.data.word} | base64 -d") == "saved"
    assert members.status(host)["header"]["revision"] > revision
    cluster.assert_healthy()


def test_recover_brings_back_an_expired_cluster(cluster):
    host = cluster.first
    cluster.age(-3, STORE)
    cluster.age(-3)
    cluster.reboot(healthy=False)
    assert not host.ready()

    cluster.play("recover").succeeds()
    cluster.assert_healthy()
    assert host.lasts(f"{PKI}/apiserver.crt", 0) and host.served(6443) == host.x509(f"{PKI}/apiserver.crt", "-serial")
    assert all(each.lasts(STORE, 0) for each in cluster.nodes)
    cluster.assert_leases_are_renewed()
