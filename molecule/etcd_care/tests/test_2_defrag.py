"""defrag gives room back, and ends NOSPACE."""

import re

from cluster import members
from cluster.hosts import eventually

QUOTA = 64 << 20


def sizes(cluster):
    return [members.status(host)["dbSize"] >> 20 for host in cluster.etcd]


def test_a_healthy_cluster_loses_no_write_and_its_leader_goes_last(cluster, figure):
    cluster.assert_nothing_to_do("defrag")
    host = cluster.etcd[0]
    members.write(host, 30)
    host.sh(host.etcdctl(f"compact --physical {members.status(host)['header']['revision']}"))
    eventually(lambda: all(members.status(each)["dbSizeInUse"] < 10 << 20 for each in cluster.etcd), "free pages")
    (leader,) = (
        each
        for each in cluster.etcd
        for seen in [members.status(each)]
        if seen["leader"] == seen["header"]["member_id"]
    )
    cluster.play("defrag", "--check").succeeds().says(
        *(f"{each}: etcd: would be defragmented" for each in cluster.etcd)
    )
    assert min(sizes(cluster)) >= 30
    with cluster.unchanged(), cluster.probing() as probe:
        run = cluster.play("defrag").succeeds()
    figure(f"longest gap {probe['gap']}s")
    order = re.findall(r"(?m)^(\w+): etcd: defragmented", run.raw)
    assert len(set(order)) == len(order) == 3 and order[-1] == leader.name
    assert members.status(leader)["leader"] != members.status(leader)["header"]["member_id"]
    assert max(sizes(cluster)) < 10
    cluster.assert_nothing_to_do("defrag")


def test_a_cluster_that_is_full_takes_writes_again(cluster):
    members.set_quota(cluster, QUOTA)
    host = cluster.etcd[0]
    members.write(host, 200)
    assert "NOSPACE" in host.sh(host.etcdctl("alarm list")) and not host.works(host.etcdctl("put a b"))
    cluster.play("check", day2_fail_on=["unhealthy"]).fails("NOSPACE", "Run day2.kubeadm.defrag")
    cluster.play("defrag").succeeds().says("NOSPACE is cleared")
    assert not host.sh(host.etcdctl("alarm list")) and max(sizes(cluster)) < 10
    cluster.wait_until_healthy()
    cluster.first.kubectl("create configmap after-nospace")
    assert "NOSPACE" not in cluster.play("check").succeeds().text
    assert cluster.play("defrag").succeeds().changed == {}
