"""Five members can spare two."""

from cluster.hosts import MANIFESTS, eventually

RESTART = (
    "- {hosts: 'cp1,cp2,cp3', become: true, gather_facts: false, tasks: [{day2.kubeadm.component_restart: {components:"
    " [etcd], force: true}}]}\n"
)


def stop(host):
    host.sh(f"mv {MANIFESTS}/etcd.yaml /root/")
    eventually(lambda: not host.works("pgrep -x etcd"), "etcd to stop")


def test_with_one_down_the_others_roll(cluster):
    stop(cluster.etcd[4])
    with cluster.counting_starts() as started, cluster.probing(cluster.first), cluster.keeping_quorum():
        cluster.play(RESTART).succeeds()
    assert [started[name]["etcd"] for name in ("cp1", "cp2", "cp3")] == [1, 1, 1]


def test_with_two_down_no_member_restarts(cluster):
    stop(cluster.etcd[3])
    with cluster.counting_starts() as started:
        cluster.play(RESTART).fails("only 2 of 5 voters would remain and quorum needs 3")
    assert not any("etcd" in each for each in started.values())


def test_once_the_members_are_back_a_run_converges(cluster):
    cluster.each(lambda host: host.sh(f"mv /root/etcd.yaml {MANIFESTS}/; systemctl restart kubelet"), cluster.etcd[3:])
    cluster.wait_until_healthy()
    cluster.play("renew").succeeds()
    cluster.assert_nothing_to_do("renew")
