"""endpoint, join and remove, on a cluster that `kubeadm init` has made with no controlPlaneEndpoint."""

import pytest
from cluster import joins, upgrades
from cluster.hosts import PKI, eventually
from cluster.joins import IN_THE_LAB

from lab import kubeadm, lifecycle, releases
from lab.production import WORKING
from lab.settings import BALANCER_PORT, VIP

NEW = {"day2_control_plane_endpoint": f"{VIP}:{BALANCER_PORT}"}


@pytest.fixture(scope="module")
def three(cluster, tmp_path_factory):
    for host in cluster.spares:
        kubeadm.import_images(host.name, "*")
        releases.load_images(host.name, "1.34.3")
    return joins.inventory_with(cluster, tmp_path_factory.mktemp("three"), [cluster.first, *cluster.spares])


def servers(cluster):
    """Return the addresses in the ConfigMaps, admin.conf with its copy, and the worker's kubelet.conf."""
    first, pattern = cluster.first, "grep -ohE 'server: https://[0-9.:]+'"
    texts = [
        first.kubectl(f"get -A configmaps -o yaml | {pattern}"),
        first.sh(f"{pattern} /etc/kubernetes/*admin.conf /home/*/.kube/config"),
        cluster.workers[0].sh(f"{pattern} /etc/kubernetes/kubelet.conf"),
    ]
    return {line.rpartition("/")[2] for text in texts for line in text.splitlines()}


def test_what_cannot_work_is_refused(cluster, three):
    with cluster.unchanged():
        three.play("join", **IN_THE_LAB).fails("has no controlPlaneEndpoint")
        cluster.play("endpoint", day2_control_plane_endpoint=VIP).fails("Give HOST:PORT")
        cluster.play("endpoint", day2_control_plane_endpoint=f"{VIP}:1").fails("does not lead to this cluster")
        three.play("endpoint", "--check", **NEW).succeeds().says(f"cp1: add {VIP}", "w1: kubelet.conf")


def test_endpoint_moves_everything_and_rollback_moves_it_back(cluster, three):
    first = cluster.first
    first.kubectl(f"create configmap cni --from-literal=host={first.ip}")
    api = first.sh("pgrep -o kube-apiserver")
    three.play("endpoint", **NEW).succeeds().says("the ConfigMap default/cni")
    assert servers(cluster) == set(NEW.values()) and first.sh("pgrep -o kube-apiserver") == api
    assert VIP in first.served(6443, "-ext subjectAltName")
    cluster.assert_nothing_to_do("endpoint", **NEW)
    cluster.play("rollback").succeeds()
    assert servers(cluster) == {f"{first.ip}:6443"} and VIP in first.served(6443, "-ext subjectAltName")

    three.play("endpoint", **NEW).until("Stage 3 of 3", 2).kill()
    three.play("endpoint", **NEW).succeeds()
    assert servers(cluster) == set(NEW.values())
    cluster.assert_leases_are_renewed()


def test_two_hosts_join_and_one_gets_its_programs_from_packages(three):
    last = three.control_plane[-1]
    upgrades.packaged(last, "1.34.3")
    last.sh("dpkg --purge --force-hold kubeadm kubelet kubectl; apt-mark unhold kubeadm kubelet kubectl || true")
    with three.probing(servers=[three.first]):
        three.play("join", **IN_THE_LAB).succeeds().says("Add the new control-plane hosts to your load balancers")
    assert joins.voters(last) == ["cp1", "cp2", "cp3"]
    assert last.sh("apt-mark showhold").split() == ["kubeadm", "kubectl", "kubelet"]
    three.play("check", day2_fail_on=["unhealthy", "drift"]).succeeds()


def test_the_first_host_is_removed_and_the_cluster_lives_on(cluster, three, tmp_path):
    first, *others = three.control_plane
    three.each(lambda host: host.sh(f"mv {PKI}/ca.key /root"), others)
    three.play("remove", day2_remove_hosts="cp1").fails("No other host that answers has the key of ca")
    three.each(lambda host: host.sh(f"mv /root/ca.key {PKI}"), others)
    with three.probing(servers=others):
        three.play("remove", day2_remove_hosts="cp1").succeeds().says("survives no loss of a member")
    joins.assert_wiped(first)
    lifecycle.destroy(first.name)
    two = joins.inventory_with(cluster, tmp_path, others)
    assert (joins.voters(two.first), joins.nodes(two.first)) == (["cp2", "cp3"], ["cp2", "cp3", "w1"])
    eventually(lambda: two.first.works(WORKING), "the workload")
    two.assert_leases_are_renewed()
    two.play("check", day2_fail_on=["unhealthy", "drift"]).succeeds()
