"""The first host is watched before the others get their turns."""

from cluster.hosts import eventually

ONLY = {"day2_force_renew": True, "day2_cert_names": ["scheduler.conf"]}


def test_only_the_first_host_is_watched(cluster):
    cluster.forget_back_off()
    run = cluster.play("renew", day2_canary="4s", **ONLY).succeeds().says("1. cp1 (the canary)")
    assert [line[:3] for line in run.raw.splitlines() if "watched as the canary" in line] == ["cp1"]


def test_a_fault_that_shows_late_is_undone_and_reaches_no_other_host(cluster):
    host, path = cluster.first, "/etc/kubernetes/scheduler.conf"
    cluster.forget_back_off()
    before, old = host.read(path), host.sh("pgrep -of '^kube-scheduler '")
    with cluster.unchanged_files(cluster.control_plane[1:]):
        run = cluster.play("renew", day2_canary="5m", **ONLY)
        aged = f"pid=$(pgrep -of '^kube-scheduler '); [ $pid != {old} ]; [ $(ps -o etimes= $pid) -gt 10 ]; kill -9 $pid"
        eventually(lambda: host.works(aged), "the new scheduler to have run for a while")
        run.fails("kube-scheduler on cp1 came up, but failed as the canary", "rolled back")
    assert host.read(path) == before
    cluster.assert_healthy()
