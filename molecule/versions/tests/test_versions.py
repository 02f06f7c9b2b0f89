"""Two minor upgrades of a hardened cluster, as a client outside it sees them."""

import pytest
from cluster import kubelets, traffic, upgrades
from cluster.archives import Safe
from cluster.hardening import HARDENED, SCHEDULER, assert_hardened, harden, with_scheduler_flag

from lab.production import WORKING
from lab.settings import BALANCER_PORT


def test_a_gate_that_the_target_has_removed_is_refused(cluster):
    host, wanted = cluster.control_plane[1], {**upgrades.offer(cluster, "1.33.4"), "day2_skip_backup": True}
    with cluster.replaced(host, SCHEDULER, "true"):
        with_scheduler_flag(host, "--feature-gates=CPUManager=true")
        with cluster.unchanged():
            cluster.play("upgrade", **wanted).fails("kube-scheduler would not start on cp2", "CPUManager")
            cluster.play("check", day2_fail_on=["drift"], **wanted).fails("The upgrade to 1.33.4 would be refused")


def test_the_cluster_is_hardened_and_edited_by_hand(cluster):
    cluster.wait_until_healthy()
    harden(cluster)
    with_scheduler_flag(cluster.first, "--kube-api-burst=123")
    cluster.workers[0].sh(f"echo 'registryBurst: 12' >> {kubelets.CONFIG}; systemctl restart kubelet")
    cluster.first.kubectl("-n kube-system set env daemonset/kube-proxy BY_HAND=yes")


@pytest.mark.parametrize(("version", "by_packages"), [("1.33.4", False), ("1.34.3", True)])
def test_a_minor_upgrade_loses_no_request_and_no_setting(cluster, tmp_path, figure, version, by_packages):
    safe, wanted, first = Safe(tmp_path), upgrades.offer(cluster, version), cluster.first
    if by_packages:
        del wanted["day2_binaries_dir"]
        cluster.each(lambda host: upgrades.packaged(host, "1.33.4", version), cluster.nodes)
    with traffic.flowing(cluster, {"haproxy": f"127.0.0.1:{BALANCER_PORT}"}, cluster.spares[0]) as found:
        run = cluster.play("upgrade", **wanted, **safe.backup, **HARDENED).succeeds()
    figure(f"{run.seconds:.0f}s: {found}")
    assert traffic.unexplained(found) == [] and found["haproxy"]["requests"] > 300 and safe.newest.exists()
    upgrades.assert_runs(cluster, version)

    run.says("--kube-api-burst, which kubeadm would drop")
    assert "--kube-api-burst=123" in first.command_line("kube-scheduler")
    assert kubelets.configz(cluster, cluster.workers[0])["registryBurst"] == 12
    proxy = first.kubectl("-n kube-system get daemonset kube-proxy -o yaml")
    assert "BY_HAND" in proxy and f"kube-proxy:v{version}" in proxy
    assert_hardened(first)
    cluster.assert_nothing_to_do("reconcile", **HARDENED)
    cluster.assert_nothing_to_do("upgrade", **wanted)
    first.sh(WORKING)
    for host in cluster.nodes if by_packages else ():
        assert host.sh("apt-mark showhold").split() == ["kubeadm", "kubectl", "kubelet"]
        assert host.sh("dpkg-query -Wf '${Version}' kubelet") == f"{version}-1.1"
