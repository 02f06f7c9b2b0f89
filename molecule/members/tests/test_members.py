"""Three stacked members keep their quorum and every write, whatever is done to one of them."""

import json

from cluster import joins, members
from cluster.flags import NO_TRIAL, recorded
from cluster.hosts import MANIFESTS, PKI, PODS, eventually


def test_renew_restarts_each_component_once_and_loses_no_write(cluster, figure):
    cluster.age(10)
    # Otherwise the run would restart the kubelets too, whose serving certificates have just changed.
    cluster.forget_back_off()
    with cluster.counting_starts() as started:
        with cluster.keeping_quorum(), cluster.probing() as gaps:
            run = cluster.play("renew", "-vvv").succeeds()
        figure(f"renew took {run.seconds:.0f}s at -vvv; gaps: {gaps}")
        for host in cluster.control_plane:
            listed = json.loads(host.sh("kubeadm certs check-expiration -o json"))["certificates"]
            assert {each["residualTime"] // 86400 for each in listed if not each["missing"]} == {364}
            for port, name in ((6443, "apiserver"), (2379, "etcd/server"), (2380, "etcd/peer")):
                assert host.served(port) == host.x509(f"{PKI}/{name}.crt", "-serial")
            for line in host.sh(f"sed -sn 2p {PKI}/*.key {PKI}/etcd/*.key").splitlines():
                run.hides(line)
        cluster.assert_nothing_to_do("renew")
    assert started == {host.name: dict.fromkeys(PODS, 1) for host in cluster.control_plane}


def test_defrag_shrinks_every_database_and_loses_no_write(cluster):
    def mebibytes(field):
        return [members.status(each)[field] >> 20 for each in cluster.etcd]

    host = cluster.etcd[0]
    members.write(host, 30)
    host.sh(host.etcdctl(f"compact --physical {members.status(host)['header']['revision']}"))
    eventually(lambda: max(mebibytes("dbSizeInUse")) < 10, "free pages")
    assert min(mebibytes("dbSize")) >= 30
    with cluster.unchanged(), cluster.probing():
        cluster.play("defrag").succeeds()
    assert max(mebibytes("dbSize")) < 10


def test_a_turn_that_fails_is_undone_and_no_other_host_is_touched(cluster):
    def settings():
        return cluster.each(lambda host: host.read(f"{MANIFESTS}/etcd.yaml"), cluster.etcd), recorded(cluster)

    cluster.forget_back_off()
    before = settings()
    with cluster.counting_starts() as started, cluster.keeping_quorum():
        cluster.play("etcd", day2_etcd_extra_args={"auto-compaction-retention": "weekly"}, **NO_TRIAL).fails("weekly")
    assert [each["etcd"] > 1 for each in started.values()] == [True]
    assert settings() == before
    cluster.assert_healthy()


def test_with_a_member_lost_no_other_restarts_and_replace_member_rebuilds_it(cluster):
    *others, lost = cluster.etcd
    before = members.ids(others[0])
    members.wipe(lost)
    pids = cluster.each(lambda host: host.sh("pgrep -x etcd"), others)
    cluster.play("etcd", "--limit", others[0].name, day2_force_restart=True).fails("quorum")
    assert cluster.each(lambda host: host.sh("pgrep -x etcd"), others) == pids

    members.start(lost)
    with cluster.probing(servers=others):
        cluster.play("replace_member", day2_member=lost.name).succeeds()
    after = members.ids(others[0])
    assert len(after) == 3 and len(set(after.items()) - set(before.items())) == 1
    cluster.wait_until_healthy()
    assert len(set(members.hashes(cluster))) == 1


def test_a_member_leaves_and_joins_again(cluster):
    *others, last = cluster.control_plane
    with cluster.probing(servers=others):
        cluster.play("remove", day2_remove_hosts=[last.name]).succeeds()
        assert joins.voters(others[0]) == ["cp1", "cp2"]
        joins.assert_wiped(last)
        cluster.play("join", **joins.IN_THE_LAB).succeeds()
    assert joins.voters(last) == ["cp1", "cp2", "cp3"] and last.name in joins.nodes(last)


def test_endpoint_gives_the_worker_another_api_server(cluster):
    server = f"{cluster.control_plane[1].ip}:6443"
    cluster.play("endpoint", day2_control_plane_endpoint=server).succeeds()
    assert f"server: https://{server}" in cluster.workers[0].read("/etc/kubernetes/kubelet.conf")
    assert server in cluster.first.kubectl("-n kube-public get configmap cluster-info -o yaml")
