"""Everything has expired, and every host has rebooted."""

from cluster.hosts import PKI, STORE, eventually


def test_an_expired_cluster_is_down_and_renew_points_to_recover(cluster):
    cluster.first.kubectl("create configmap written-before --from-literal=kept=yes")
    cluster.age(-3, STORE, hosts=cluster.nodes)
    cluster.age(-3)
    cluster.reboot(healthy=False)
    for host in cluster.nodes:
        eventually(
            lambda host=host: host.works("journalctl -u kubelet | grep 'certificate.*is expired'"),
            "the kubelet to give up",
        )
    assert not any(host.ready() for host in cluster.control_plane)

    files = cluster.each(lambda host: host.files())
    cluster.play("check").fails("is expired")
    cluster.play("renew").fails("day2.kubeadm.recover")
    assert cluster.each(lambda host: host.files()) == files


def test_a_wrong_clock_is_found_first(cluster, tmp_path):
    # The hosts may share one clock, so it is the controller's that is set forward.
    (tmp_path / "sitecustomize.py").write_text("import time\nreal = time.time\ntime.time = lambda: real() + 3600\n")
    files = cluster.each(lambda host: host.files())
    cluster.play("recover", env={"PYTHONPATH": str(tmp_path)}).fails("Clocks differ", "Nothing was changed")
    assert cluster.each(lambda host: host.files()) == files


def test_one_run_brings_the_cluster_back(cluster, figure):
    identities = cluster.each(lambda host: host.x509(STORE, "-subject"), cluster.nodes)
    figure(f"recover took {cluster.play('recover').succeeds().seconds:.0f}s")

    cluster.assert_healthy()
    cluster.assert_leases_are_renewed()
    assert cluster.first.kubectl("get configmap written-before -o jsonpath={.data.kept}") == "yes"
    assert cluster.each(lambda host: host.x509(STORE, "-subject"), cluster.nodes) == identities
    assert all(host.works(f"test -L {STORE}") for host in cluster.nodes)
    assert not cluster.workers[0].infra.file(f"{PKI}/ca.key").exists
    cluster.play("check").succeeds()
    cluster.assert_nothing_to_do("recover")


def test_a_rollback_does_not_bring_back_what_has_expired(cluster):
    with cluster.unchanged():
        cluster.play("rollback").succeeds().says("is not put back: its old certificate is expired")


def test_an_expired_copy_in_the_kubeconfig_is_pointed_at_the_rotated_certificate(cluster):
    worker = cluster.workers[0]
    worker.embed_kubelet_certificate()
    cluster.age(-1, "/etc/kubernetes/kubelet.conf", hosts=[worker])
    serial = worker.x509(STORE, "-serial")
    cluster.play("renew", "--limit", worker.name).succeeds()
    assert f"client-certificate: {STORE}" in worker.read("/etc/kubernetes/kubelet.conf")
    assert worker.x509(STORE, "-serial") == serial
    cluster.assert_leases_are_renewed([worker])
