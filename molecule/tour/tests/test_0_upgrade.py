"""upgrade. It comes first, so that the other playbooks work on an upgraded cluster."""

from cluster import upgrades


def test_upgrade_takes_the_cluster_to_the_next_patch(cluster):
    wanted = upgrades.offer(cluster, "1.34.3")
    cluster.play("upgrade", **wanted).succeeds().says("from 1.34.0 to 1.34.3", "the API will be away")
    upgrades.assert_runs(cluster, "1.34.3")
    cluster.assert_nothing_to_do("upgrade", **wanted)
