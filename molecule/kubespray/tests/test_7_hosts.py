"""remove, with etcd and etcd-events under systemd on hosts of their own."""

import pytest
from cluster import joins

pytestmark = pytest.mark.slow


def test_the_first_etcd_host_goes_and_the_api_servers_follow(cluster):
    gone, *others = cluster.etcd
    cluster.play("remove", day2_remove_hosts="cp1").fails("endpoint has the address of cp1", "day2.kubeadm.endpoint")
    with cluster.probing():
        cluster.play("remove", day2_remove_hosts=gone.name).succeeds()
    assert joins.voters(others[0]) == ["etcd2", "etcd3"]
    assert joins.voters(others[0], 2383) == ["etcd2-events", "etcd3-events"]
    joins.assert_wiped(gone)
    recorded = cluster.first.kubectl("-n kube-system get configmap kubeadm-config -o yaml")
    for text in (recorded, *(" ".join(host.command_line("kube-apiserver")) for host in cluster.control_plane)):
        assert gone.ip not in text and all(f"{each.ip}:{port}" in text for each in others for port in (2379, 2383))
    cluster.play("join").fails("Add it with Kubespray's cluster.yml")


def test_the_first_control_plane_host_goes_once_the_endpoint_has_moved(cluster):
    first, second = cluster.control_plane
    cluster.play("endpoint", day2_control_plane_endpoint=f"{second.ip}:6443").succeeds().says("loadbalancer_apiserver")
    cluster.play("remove", day2_remove_hosts=first.name).succeeds()
    joins.assert_wiped(first)
    assert joins.nodes(second) == ["cp2", "w1"]
