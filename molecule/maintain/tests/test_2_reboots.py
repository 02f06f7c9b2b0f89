"""The monthly job, as a client outside the cluster sees it."""

from cluster import examples, traffic
from cluster.maintenance import ALWAYS, assert_at_rest, budget, cordoned, rebooting, task_file, watching_workload

from lab.production import WORKING
from lab.settings import BALANCER_PORT

GRACEFUL = {"day2_graceful_shutdown": "5s"}
# The tasks fail if a pod of the workload or an API server still runs on their host.
PATCH = "! pgrep -f '[N]o write for ten seconds|^kube-apiserver ' && echo patched >> /root/patches"


def test_every_host_is_patched_and_rebooted_with_no_failed_request(cluster, tmp_path, figure):
    cluster.play("control_plane", **GRACEFUL).succeeds()
    outside = cluster.spares[0]
    with (
        budget(cluster, "--min-available 1"),
        rebooting(cluster) as rebooted,
        watching_workload(cluster) as available,
        traffic.flowing(cluster, {"haproxy": f"127.0.0.1:{BALANCER_PORT}"}, outside) as found,
    ):
        run = cluster.play("maintain", **task_file(tmp_path, PATCH), **ALWAYS, **GRACEFUL).succeeds()
    figure(f"{run.seconds:.0f}s: {found}")
    assert rebooted == {host.name for host in cluster.hosts}
    assert set(cluster.each(lambda host: host.read("/root/patches")).values()) == {"patched\n"}
    assert traffic.unexplained(found) == [] and found["haproxy"]["requests"] > 300
    assert len(available) > 100 and min(available) >= 1
    assert "kured-node-lock" not in cluster.first.kubectl("-n kube-system get daemonsets -o yaml")
    cluster.first.sh(WORKING)
    assert_at_rest(cluster)


def test_only_a_host_that_needs_it_is_rebooted_and_anothers_cordon_stays(cluster):
    cluster.by_name["w2"].sh("touch /run/reboot-required")
    cluster.play("maintain", day2_reboot="never").succeeds().says("w2 needs a reboot")
    cluster.first.kubectl("cordon w2")
    with rebooting(cluster) as rebooted:
        cluster.play("maintain").succeeds().says("/run/reboot-required exists", "someone else has cordoned it")
    assert rebooted == {"w2"} and cordoned(cluster.first) == ["w2"]
    cluster.first.kubectl("uncordon w2")
    cluster.assert_nothing_to_do("maintain")


def test_the_manuals_apt_tasks_upgrade_all_but_kubernetes(cluster):
    host = cluster.by_name["w2"]
    host.sh(
        """mkdir -p /srv/repo; cd /srv/repo
        for name in kubelet libexample; do for version in 1 2; do
          mkdir -p /root/deb/DEBIAN
          printf 'Package: %s\\nVersion: %s\\nArchitecture: all\\nMaintainer: a\\nDescription: a\\n' $name $version |
            tee /root/deb/DEBIAN/control >> Packages
          dpkg-deb -b /root/deb $name-$version.deb
          printf 'Filename: ./%s\\nSize: %s\\nSHA256: %s\\n\\n' $name-$version.deb $(stat -c %s $name-$version.deb) \\
            $(sha256sum < $name-$version.deb | cut -c-64) >> Packages
        done; done
        dpkg -i ./*-1.deb; rm -f /etc/apt/sources.list.d/*
        echo 'deb [trusted=yes] file:/srv/repo ./' > /etc/apt/sources.list"""
    )
    tasks = {"day2_maintenance_tasks": str(examples.ROOT / "docs/maintenance/apt.yml")}
    with rebooting(cluster) as rebooted:
        cluster.play("maintain", "--limit", host.name, **tasks).succeeds()
    assert rebooted == {host.name}
    assert host.sh("dpkg-query -W kubelet libexample").split() == ["kubelet", "1", "libexample", "2"]


def test_a_kubelet_setting_that_needs_a_drain_gets_one(cluster):
    worker = cluster.by_name[cluster.first.kubectl("get pods -l app=workload -o jsonpath={.items[0].spec.nodeName}")]
    wanted = {"day2_kubelet_config": {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0"}}
    with budget(cluster, "--min-available 2"), cluster.unchanged():
        cluster.play("kubelet", "--limit", worker.name, **wanted).fails("can never allow an eviction")
    with budget(cluster, "--min-available 1"):
        cluster.play("kubelet", "--limit", worker.name, **wanted).succeeds().says(
            "move default/workload-", "uncordoned"
        )
    assert '"policyName":"static"' in worker.read("/var/lib/kubelet/cpu_manager_state")
    assert worker.name not in cluster.first.kubectl("get pods -l app=workload -o jsonpath={..nodeName}")
    cluster.play("rollback").succeeds().says("drained of 0 pods", "uncordoned")
    assert '"policyName":"none"' in worker.read("/var/lib/kubelet/cpu_manager_state")
    assert_at_rest(cluster)
