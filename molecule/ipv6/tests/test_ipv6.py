"""The main jobs, on hosts that have no IPv4 address."""

from cluster.flags import recorded
from cluster.hosts import DISCOVERY, PKI, PODS


def test_check_reads_every_host(cluster):
    assert not cluster.first.sh("ip -4 -brief address show eth0")
    found = cluster.report()
    assert set(found) == {host.name for host in cluster.nodes}
    assert {each["status"] for host in found.values() for each in host["certificates"]} == {"ok"}


def test_renew_restarts_each_process_once(cluster, figure):
    cluster.age(10)
    cluster.forget_back_off()
    with cluster.counting_starts() as started, cluster.keeping_quorum(), cluster.probing() as gaps:
        run = cluster.play("renew", day2_apiserver_sans=["2001:DB8:0::200"]).succeeds()
    figure(f"renew took {run.seconds:.0f}s; gaps: {gaps}")
    assert "cannot hold the cluster's lock" not in run.text
    assert started == {host.name: dict.fromkeys(PODS, 1) for host in cluster.control_plane}
    for host in cluster.control_plane:
        assert host.lasts(f"{PKI}/etcd/peer.crt", 360)
        assert "2001:DB8:0:0:0:0:0:200" in host.served(6443, "-ext subjectAltName")
    cluster.assert_nothing_to_do("renew", day2_apiserver_sans=["2001:db8::200"])


def test_flags_are_applied_and_recorded(cluster):
    wanted = {
        "day2_etcd_extra_args": {"listen-metrics-urls": "http://[::]:2391"},
        "day2_apiserver_extra_args": {"profiling": False},
        "day2_discovery": True,
    }
    cluster.forget_back_off()
    cluster.play("reconcile", **wanted).succeeds()
    for host in cluster.control_plane:
        assert "etcd_server_has_leader 1" in cluster.workers[0].sh(f"curl -gsf http://{host.netloc}:2391/metrics")
        assert "--profiling=false" in host.command_line("kube-apiserver")
    assert "http://[::]:2391" in recorded(cluster)
    assert f"https://{cluster.first.netloc}:6443" in cluster.workers[0].read(DISCOVERY)
    cluster.assert_nothing_to_do("reconcile", **wanted)
