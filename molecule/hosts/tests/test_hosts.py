"""A hardened cluster with its workload loses its first host, and later a worker."""

import pytest
import yaml
from cluster import joins
from cluster.archives import Safe
from cluster.encryption import FILE
from cluster.hardening import HARDENED, assert_hardened, harden, with_scheduler_flag
from cluster.hosts import MANIFESTS, PKI, PODS, eventually
from cluster.joins import IN_THE_LAB

from lab import lifecycle
from lab.production import WORKING

ARCHIVES = "/var/lib/day2/archives"


@pytest.fixture(scope="module")
def inventory(tmp_path_factory):
    """The variables with which `check` must find nothing."""
    backups = {
        "day2_timer_backup_dir": ARCHIVES,
        "day2_backup_recipients": [Safe(tmp_path_factory.mktemp("safe")).recipient],
    }
    by_hand = {"day2_scheduler_extra_args": {"kube-api-burst": 123}}
    return {**HARDENED, **backups, **by_hand, "day2_backup_max_age": 0, "day2_fail_on": ["unhealthy", "drift"]}


def test_the_cluster_is_hardened(cluster):
    harden(cluster)
    for host in cluster.control_plane:
        with_scheduler_flag(host, "--kube-api-burst=123")


def test_it_gets_a_timer_and_has_no_host_to_join(cluster, inventory):
    cluster.play("timer", **inventory).succeeds()
    cluster.assert_nothing_to_do("join")


def test_a_host_that_does_not_answer_is_not_dead(cluster):
    with cluster.unchanged():
        run = cluster.play("remove", "--limit", "cp1,cp2", day2_remove_hosts="cp3,w1")
        run.fails("cp3 is not dead: its etcd member answers", "w1 is not dead: its kubelet renews its Lease")
        cluster.play("remove", day2_remove_hosts=["cp1", "cp2", "cp3"]).fails("No control-plane host would be left")


def test_a_join_that_fails_leaves_no_member_or_node(cluster):
    first, peer, _ = cluster.control_plane
    joins.destroy(cluster, first)
    lifecycle.reinstall(first.name)
    cluster.play("check").succeeds().says("This host is blank", "day2.kubeadm.join")
    first.sh("mkdir -p /var/lib/etcd/member")
    cluster.play("join").fails("It holds data: /var/lib/etcd/member")
    first.sh("rmdir /var/lib/etcd/member")
    cluster.play("join", "--check").succeeds().says("of the dead cp1, whose place it takes")
    assert joins.voters(peer) == ["cp1", "cp2", "cp3"]

    first.sh("ctr -n k8s.io images tag --force images.invalid/pause:lab images.invalid/kube-apiserver:v1.34.3")
    before = joins.tokens(peer)
    cluster.play("join", day2_restart_timeout="30s", **IN_THE_LAB).fails("No member or Node is left")
    assert (joins.voters(peer), joins.nodes(peer)) == (["cp2", "cp3"], ["cp2", "cp3", "w1", "w2"])
    assert joins.tokens(peer) == before
    joins.assert_wiped(first)


def test_a_killed_join_is_finished_by_the_next(cluster):
    first, peer, _ = cluster.control_plane
    first.sh("ctr -n k8s.io images import /opt/images/kube-apiserver.tar")
    before, run = joins.tokens(peer), cluster.play("join", **IN_THE_LAB)
    eventually(lambda: first.works(f"test -e {MANIFESTS}/etcd.yaml"), "its member")
    run.kill()
    first.sh("pkill -9 -f 'Ansiball[Z]|^/usr/bin/python3$'")
    cluster.play("join", **IN_THE_LAB).succeeds().says("take back what an earlier run has left")
    assert joins.voters(peer) == ["cp1", "cp2", "cp3"] and joins.tokens(peer) == before


def test_the_hand_edit_has_come_along_and_goes_into_the_inventory(cluster, inventory):
    assert "--kube-api-burst=123" in cluster.first.command_line("kube-scheduler")
    cluster.play("reconcile", **inventory).succeeds()


def test_one_join_makes_a_blank_host_a_full_member(cluster, inventory, figure):
    first, *others = cluster.control_plane
    joins.destroy(cluster, first)
    lifecycle.reinstall(first.name)
    programs = joins.without_programs(first)
    with cluster.probing(servers=others):
        run = cluster.play("join", "-vvv", **IN_THE_LAB, **programs).succeeds()
    figure(f"join at -vvv: {run.seconds:.0f}s")
    key = yaml.safe_load(first.read(FILE))["resources"][0]["providers"][0]["secretbox"]["keys"][0]["secret"]
    for secret in (key, *first.sh(f"sed -sn 2p {PKI}/*.key {PKI}/etcd/*.key").splitlines()):
        run.hides(secret)
    assert joins.voters(first) == ["cp1", "cp2", "cp3"]
    for name in PODS[1:]:
        theirs = [word.replace(others[0].ip, first.ip) for word in others[0].command_line(name)]
        assert sorted(first.command_line(name)) == sorted(theirs)
    assert_hardened(first)
    first.sh(f"systemctl is-active day2-renew.timer; {WORKING}")
    cluster.play("check", **inventory).succeeds()
    cluster.assert_nothing_to_do("reconcile", **inventory)
    cluster.assert_nothing_to_do("join")


def test_a_worker_is_drained_and_wiped_and_joins_again_with_no_key(cluster, inventory):
    worker, first = cluster.workers[1], cluster.first
    cluster.play("remove", day2_remove_hosts=worker.name.upper()).succeeds().says("Take w2 out of the inventory")
    assert worker.name not in joins.nodes(first)
    joins.assert_wiped(worker)
    cluster.play("join", **IN_THE_LAB, **inventory).succeeds().says("approved the serving certificate of w2")
    first.kubectl(f"get --raw /api/v1/nodes/{worker}/proxy/healthz")
    pods = f"-n kube-system get pods -l app=kube-proxy --field-selector spec.nodeName={worker},status.phase=Running"
    assert first.kubectl(f"-n kube-system logs {eventually(lambda: first.kubectl(f'{pods} -o name'), 'its pod')}")
    # Only text files count, since the programs have those words too.
    assert worker.attempt("grep -rlIE 'PRIVATE KEY|secretbox' /etc/kubernetes /var/lib/day2").stdout == ""
    cluster.play("check", **inventory).succeeds()


def test_a_live_control_plane_host_leaves_and_its_archives_stay(cluster):
    *others, last = cluster.control_plane
    last.sh("systemctl start day2-renew")
    with cluster.probing(servers=others):
        cluster.play("remove", day2_remove_hosts=[last.name]).succeeds().says(f"Its archives stay in {ARCHIVES}")
    assert joins.voters(others[0]) == ["cp1", "cp2"] and last.works(f"ls {ARCHIVES}/*.tar.age")
    joins.assert_wiped(last)
    cluster.play("remove", day2_remove_hosts=[last.name]).succeeds().says(
        "Nothing is due", "has no node or etcd member"
    )
