"""maintain, with etcd and etcd-events under systemd on hosts of their own."""

import pytest
from cluster.maintenance import ALWAYS, assert_at_rest, rebooting, task_file

pytestmark = pytest.mark.slow


def test_every_host_is_rebooted_and_no_write_is_lost(cluster, tmp_path):
    members = [host for host in cluster.hosts if host not in cluster.workers]
    tasks = task_file(tmp_path, "! pgrep -x etcd")
    with rebooting(cluster) as rebooted:
        with cluster.keeping_quorum(), cluster.probing():
            cluster.play("maintain", "--limit", ",".join(map(str, members)), **tasks, **ALWAYS).succeeds()
        cluster.play("maintain", "--limit", "w1", **ALWAYS).succeeds()
    assert rebooted == {host.name for host in cluster.hosts}
    assert_at_rest(cluster)


def test_with_no_reboot_a_members_units_are_started_again(cluster, tmp_path):
    host = cluster.etcd[1]
    with rebooting(cluster) as rebooted:
        cluster.play("maintain", "--limit", host.name, **task_file(tmp_path, "true")).succeeds()
    assert not rebooted and host.works(host.etcdctl("endpoint health", 2383))
    assert_at_rest(cluster)
