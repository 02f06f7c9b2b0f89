"""upgrade, where Kubespray's next run must find the version that its inventory names."""

import pytest
from cluster import upgrades

NEW = "1.34.3"


@pytest.mark.parametrize("inventory", [{}, {"kube_version": "1.34.0"}])
def test_it_is_refused_until_kube_version_agrees(cluster, inventory):
    wanted = upgrades.offer(cluster, NEW)
    with cluster.unchanged():
        cluster.play("upgrade", **wanted, **inventory).fails(f"Set kube_version to {NEW}")


def test_etcd_is_left_to_kubespray(cluster):
    wanted = {**upgrades.offer(cluster, NEW), "kube_version": f"v{NEW}"}
    members = cluster.each(lambda host: host.pids(), cluster.etcd)
    with cluster.probing():
        cluster.play("upgrade", **wanted).succeeds().says("are left to Kubespray")
    upgrades.assert_runs(cluster, NEW)
    assert cluster.each(lambda host: host.pids(), cluster.etcd) == members
    cluster.assert_nothing_to_do("upgrade", **wanted)
