"""maintain, with one control-plane host."""

from cluster.maintenance import ALWAYS, assert_at_rest, rebooting, task_file


def test_maintain_patches_and_reboots_each_host(cluster, tmp_path):
    tasks = task_file(tmp_path, "echo patched >> /root/patches")
    with rebooting(cluster) as rebooted:
        cluster.play("maintain", **tasks, **ALWAYS).succeeds().says("the API will be away while cp1 reboots")
    assert rebooted == {host.name for host in cluster.hosts}
    assert set(cluster.each(lambda host: host.read("/root/patches")).values()) == {"patched\n"}
    assert_at_rest(cluster)
