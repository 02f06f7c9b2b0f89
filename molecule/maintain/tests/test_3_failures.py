"""The first failure stops a run, and the next run goes on from there."""

from cluster.archives import Safe
from cluster.hosts import MANIFESTS, eventually
from cluster.maintenance import ALWAYS, assert_at_rest, away, cordoned, rebooting, task_file

# With this unit, a host's next boot starts neither sshd nor the kubelet until someone connects to its port 2222.
STUCK = """[Unit]
Before=ssh.service ssh.socket kubelet.service
DefaultDependencies=no
[Service]
Type=oneshot
ExecStart=python3 -c 'import socket; socket.create_server(("", 2222)).accept()'
[Install]
WantedBy=multi-user.target
"""


def test_a_failing_task_stops_the_run_and_its_host_is_back_in_service(cluster, tmp_path):
    tasks = task_file(tmp_path, "touch /root/tried; false")
    with rebooting(cluster) as rebooted, cluster.keeping_quorum():
        run = cluster.play("maintain", **tasks, **ALWAYS)
        run.fails("A task of day2_maintenance_tasks has failed", "It is back in service", "No later host was touched")
    assert not rebooted and sum(cluster.each(lambda host: host.works("test -e /root/tried")).values()) == 1
    assert_at_rest(cluster)


def test_what_the_tasks_break_is_neither_rebooted_nor_started(cluster, tmp_path):
    host, manifest = cluster.by_name["cp2"], f"{MANIFESTS}/etcd.yaml"
    tasks = task_file(tmp_path, f"sed -i 's/^    - etcd$/&\\n    - --snapshot-cuont=5/' {manifest}")
    with rebooting(cluster) as rebooted, cluster.replaced(host, manifest, "true"):
        run = cluster.play("maintain", "--limit", host.name, **tasks, **ALWAYS)
        run.fails("cp2 would not come back", "snapshot-cuont", "It was not rebooted", "holds the cluster's lock")
        assert host.works(host.etcdctl("endpoint health")) and away(cluster.first) == host.name
    assert not rebooted
    cluster.play("maintain").succeeds().says("an earlier run has left it out of service")
    assert_at_rest(cluster)


def test_a_host_that_does_not_come_back_holds_the_lock(cluster, tmp_path):
    gone, other, both = cluster.by_name["cp2"], cluster.first, ("--limit", "cp2,w1")
    cluster.play("timer", "--limit", other.name, day2_timer_calendar="2099-01-01").succeeds()
    gone.put("/etc/systemd/system/stuck.service", STUCK)
    gone.sh("systemctl enable stuck")
    before = cluster.each(lambda host: host.sh("cat /proc/sys/kernel/random/boot_id"))
    others = [host for host in cluster.hosts if host is not gone]
    pids = cluster.each(lambda host: host.pids(), others)

    run = cluster.play("maintain", *both, day2_reboot_timeout="20s", **ALWAYS)
    run.fails("It has not come back from its reboot", "cp2 stays cordoned and holds the cluster's lock", "run again")
    assert away(other) == gone.name and cordoned(other) == [gone.name]
    assert other.works(other.etcdctl("put /lab/quorum intact"))

    # The quorum's own rules would let these two restart.
    cluster.age(10, "/etc/kubernetes/scheduler.conf", hosts=[other])
    assert not other.works("systemctl start day2-renew.service")
    assert "cp2 has been away since" in other.sh("journalctl -o cat -u day2-renew")
    cluster.play("renew", "--limit", other.name).fails("cp2 has been away since")
    cluster.play("check", "--limit", other.name, day2_fail_on=["unhealthy"]).fails("holds the cluster's lock")
    safe = Safe(tmp_path)
    cluster.play("backup", **safe.backup).wait()
    assert safe.newest.exists()
    assert cluster.each(lambda host: host.pids(), others) == pids

    other.sh(f": < /dev/tcp/{gone.ip}/2222")
    eventually(gone.ready, "cp2's control plane")
    gone.sh("systemctl disable stuck")
    cluster.play("renew", "--limit", other.name).succeeds()
    assert away(other) is None and other.lasts("/etc/kubernetes/scheduler.conf", 300)
    with rebooting(cluster) as rebooted:
        cluster.play("maintain", *both, **ALWAYS).succeeds()
    assert rebooted == {"w1"} and gone.sh("cat /proc/sys/kernel/random/boot_id") != before[gone.name]
    assert_at_rest(cluster)


def test_a_killed_run_goes_on_and_reboots_no_host_twice(cluster, tmp_path):
    tasks, some = task_file(tmp_path, "echo once >> /root/killed"), ("--limit", "cp3,w1,w2")
    boots = "journalctl --list-boots -q | wc -l"
    before = cluster.each(lambda host: int(host.sh(boots)))
    cluster.play("maintain", *some, **tasks, **ALWAYS).until("Wait for the new boot").kill()
    cluster.play("maintain", *some, **tasks, **ALWAYS).until("Uncordon w1").kill()
    cluster.play("maintain", *some, **tasks, **ALWAYS).succeeds().says("has done cp3, w1 already")
    for name in ("cp3", "w1", "w2"):
        host = cluster.by_name[name]
        assert host.read("/root/killed") == "once\n" and int(host.sh(boots)) == before[name] + 1
    assert_at_rest(cluster)
