"""Null, a change that fails, and a whole run undone."""

import pytest
from cluster.flags import NO_TRIAL, assert_metrics_and_probes, recorded
from cluster.hosts import MANIFESTS, PKI, PODS, eventually


@pytest.mark.slow
def test_etcd_has_outlasted_its_probes_and_null_takes_the_flag_back(cluster, figure):
    """A wrong probe kills the pod after four minutes. The tests since test_metrics_from_a_variable fill that time."""
    for host in cluster.control_plane:
        eventually(lambda host=host: int(host.sh("ps -o etimes= -p $(cat /root/etcd.pid)")) > 300, "five minutes", 400)

    null = {"day2_etcd_extra_args": {"listen-metrics-urls": None}}
    with cluster.probing() as gaps:
        cluster.play("etcd", **null).succeeds()
    figure(f"gaps: {gaps}")
    assert "--listen-metrics-urls=http://127.0.0.1:2381" in cluster.first.command_line("etcd")
    assert_metrics_and_probes(cluster, "127.0.0.1", 2381)
    assert "listen-metrics-urls" not in recorded(cluster)
    cluster.assert_nothing_to_do("etcd", **null)


def test_a_fatal_value_is_tried_on_one_host_and_rolled_back(cluster):
    manifests, config = (
        cluster.each(lambda host: host.read(f"{MANIFESTS}/etcd.yaml"), cluster.control_plane),
        recorded(cluster),
    )
    with cluster.counting_starts() as started:
        run = cluster.play("etcd", day2_etcd_extra_args={"auto-compaction-retention": "weekly"}, **NO_TRIAL)
        run.fails("it keeps exiting", "weekly", "rolled back, and cp1 is healthy again")
    assert list(started) == [cluster.first.name]
    assert cluster.each(lambda host: host.read(f"{MANIFESTS}/etcd.yaml"), cluster.control_plane) == manifests
    assert recorded(cluster) == config
    cluster.assert_healthy()


@pytest.mark.slow
def test_certificates_and_flags_share_one_restart_and_one_rollback(cluster, figure):
    def contents(host):
        return host.sh(
            f"sha256sum {MANIFESTS}/* {PKI}/*.crt {PKI}/etcd/*.crt /etc/kubernetes/*.conf /home/*/.kube/config"
        )

    cluster.age(10)
    cluster.forget_back_off()
    before, config = cluster.each(contents, cluster.control_plane), recorded(cluster)
    flags = {
        "day2_etcd_extra_args": {"ETCD_QUOTA_BACKEND_BYTES": 4294967296},
        "day2_apiserver_extra_args": [{"name": "profiling", "value": False}],
        "day2_controller_manager_extra_args": {"terminated-pod-gc-threshold": 100},
        "day2_scheduler_extra_args": {"secure-port": 10359},
    }
    wanted = (
        "--quota-backend-bytes=4294967296",
        "--profiling=false",
        "--terminated-pod-gc-threshold=100",
        "--secure-port=10359",
    )
    with cluster.counting_starts() as started, cluster.probing() as gaps:
        run = cluster.play("reconcile", **flags).succeeds()
    figure(f"reconcile took {run.seconds:.0f}s; gaps: {gaps}; started: {started}")

    for host in cluster.control_plane:
        # A holder that loses its lease exits: to let the first host lead, or with no other API server.
        counted = PODS if host is cluster.first and len(cluster.control_plane) > 1 else PODS[:2]
        assert {name: started[host.name][name] for name in counted} == dict.fromkeys(counted, 1)
        assert host.lasts(f"{PKI}/apiserver.crt", 360)
        for program, flag in zip(PODS, wanted, strict=True):
            assert flag in host.command_line(program)
    assert "terminated-pod-gc-threshold" in recorded(cluster)
    cluster.assert_nothing_to_do("reconcile", **flags)

    cluster.play("rollback").succeeds()
    assert cluster.each(contents, cluster.control_plane) == before
    assert recorded(cluster) == config
    for host in cluster.control_plane:
        assert host.served(6443) == host.x509(f"{PKI}/apiserver.crt", "-serial")
        assert not {word for program in PODS for word in host.command_line(program)} & set(wanted)
    cluster.assert_healthy()
    cluster.assert_nothing_to_do("rollback")
