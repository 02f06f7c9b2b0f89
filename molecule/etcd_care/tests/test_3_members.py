"""replace_member rebuilds a member from its peers."""

from cluster import members
from cluster.hosts import MANIFESTS, eventually


def assert_whole(cluster):
    cluster.wait_until_healthy()
    cluster.wait_until_nodes_are_ready()
    for port in members.clusters(cluster.etcd[0]).values():
        assert len(members.ids(cluster.etcd[0], port)) == 3 and len(set(members.hashes(cluster, port))) == 1
    cluster.play("check", day2_fail_on=["unhealthy"], day2_compare_hashes=True).succeeds()


def test_a_healthy_member_is_left_alone(cluster):
    cluster.assert_nothing_to_do("replace_member", day2_member=cluster.etcd[1].name)


def test_the_first_host_is_wiped(cluster, figure):
    """This needs an earlier restore. With the ID that the cluster was founded with, the peers would catch it up."""
    first, second, _ = cluster.etcd
    before = members.ids(second)
    members.wipe(first)
    members.start(first)
    if members.is_stacked(first):
        eventually(lambda: first.works(first.etcdctl("endpoint health")), "it to found a cluster of its own")
    # It does not count towards the quorum, however healthy it looks.
    pids = second.pids()
    cause = "serve different clusters" if members.is_stacked(first) else "quorum needs"
    cluster.play("replace_member", day2_member=second.name, day2_force_replace=True).fails(cause)
    if members.is_stacked(first):
        # Nor is its cluster believed if no other peer is asked.
        cluster.play("replace_member", "--limit", f"{first},{second}", day2_member=second.name).fails("quorum needs")
    cluster.play("etcd", "--limit", second.name, day2_force_restart=True).fails("quorum needs")
    assert second.pids() == pids and members.ids(second) == before
    cluster.play("replace_member", "--check", day2_member=first.name).succeeds().says("would be rebuilt")
    with cluster.probing(servers=cluster.control_plane[1:]) as probe:
        run = cluster.play("replace_member", day2_member=first.name).succeeds()
    figure(f"it took {run.seconds:.0f}s, with a longest gap of {probe['gap']}s")
    assert len(set(members.ids(second).items()) - set(before.items())) == 1
    assert_whole(cluster)
    cluster.assert_nothing_to_do("replace_member", day2_member=first.name)
    cluster.assert_nothing_to_do("renew")


def test_a_corrupt_member_is_found_and_rebuilt_although_the_run_dies(cluster):
    host = cluster.etcd[2]
    host.sh(f"{host.etcdctl('put /sample the-right-value')}; sleep 1")
    members.stop(host)
    host.sh("LC_ALL=C sed -i s/the-right-value/the-wrong-value/g /var/lib/etcd/member/snap/db")
    # With kubeadm's check it would refuse to start, and merely be down.
    host.attempt(f"sed -i /initial-corrupt-check/d {MANIFESTS}/etcd.yaml")
    members.start(host)
    cluster.wait_until_healthy()
    assert len(set(members.hashes(cluster))) == 2
    cluster.play("check", day2_fail_on=["unhealthy"], day2_compare_hashes=True).fails("differs", "replace_member")
    cluster.play("replace_member", day2_member=cluster.etcd[0].name, day2_force_replace=True).fails("might be copied")
    run = cluster.play("replace_member", day2_member=host.name)
    host.sh(
        "while [ -e /var/lib/etcd/member ]; do sleep 0.02; done; kill -9 $(pgrep -nf 'AnsiballZ|^/usr/bin/python3$')"
    )
    run.fails()
    cluster.play("replace_member", day2_member=host.name).succeeds()
    assert_whole(cluster)
    assert host.sh(host.etcdctl("get /sample --print-value-only --consistency s")) == "the-right-value"
    assert host.works("grep -rq the-wrong-value /var/lib/etcd/day2-old-*")
