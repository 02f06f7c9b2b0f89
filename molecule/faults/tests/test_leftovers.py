"""What a run that was cut short leaves behind: frozen processes, and a cluster that lacks a voter."""

from cluster import kubelets, members
from cluster.hosts import eventually

KILL_MODULE = "kill -9 $(pgrep -nf 'AnsiballZ|^/usr/bin/python3$')"
STOPPED = "pgrep -r T -f '^(kube-|[^ ]*kubelet )'"


def test_a_frozen_api_server_and_leader_are_released_when_the_turn_dies(cluster):
    holder = cluster.first.kubectl("-n kube-system get lease kube-scheduler -o jsonpath={.spec.holderIdentity}")
    host = cluster.by_name[holder.partition("_")[0]]
    wanted = {"day2_apiserver_extra_args": {"v": 2}, "day2_persist_config": False}
    cluster.forget_back_off()
    # A restart would load this edit, so the turn leaves the kubelet alone and freezes the API server instead.
    with cluster.replaced(host, kubelets.CONFIG, f"echo 'maxPods: 99' >> {kubelets.CONFIG}"):
        run = cluster.play("control_plane", "--limit", host.name, **wanted)
        frozen = host.sh(
            f"timeout 120 sh -c 'until pgrep -r T -x kube-apiserver; do sleep 0.02; done' >/dev/null; {KILL_MODULE};"
            f" {STOPPED} -l; systemctl list-units --plain --no-legend 'run-*'"
        )
    assert "kube-apiserver" in frozen and "kube-scheduler" in frozen and "watchdog" in frozen
    assert host.works(f"sleep 15; ! {STOPPED}")
    run.fails()
    assert "watchdog" not in host.sh("systemctl list-units --all 'run-*'")
    cluster.play("control_plane", "--limit", host.name, **wanted).succeeds()
    assert "--v=2" in host.command_line("kube-apiserver")
    cluster.wait_until_healthy()


def test_a_frozen_kubelet_is_released_when_the_turn_dies(cluster):
    host = cluster.control_plane[1]
    wanted = {"day2_apiserver_extra_args": {"v": 1}, "day2_persist_config": False}
    cluster.forget_back_off()
    run = cluster.play("control_plane", "--limit", host.name, **wanted)
    # A second after the kubelet was frozen, the API server is draining.
    frozen = host.sh(
        f"timeout 120 sh -c 'until pgrep -r T -x kubelet; do sleep 0.02; done' >/dev/null; sleep 1; {KILL_MODULE};"
        f" {STOPPED} -l; systemctl list-units --plain --no-legend 'run-*'"
    )
    assert "kubelet" in frozen and "watchdog" in frozen
    assert host.works(f"sleep 15; ! {STOPPED}")
    run.fails()
    eventually(lambda: host.works("curl -sf localhost:10248/healthz"), "systemd to start a new kubelet")
    assert "watchdog" not in host.sh("systemctl list-units --all 'run-*'")
    cluster.play("control_plane", "--limit", host.name, **wanted).succeeds()
    assert "--v=1" in host.command_line("kube-apiserver")
    cluster.wait_until_healthy()


def test_the_next_run_restarts_what_is_still_frozen(cluster):
    host = cluster.control_plane[2]
    cluster.forget_back_off()
    host.sh("pkill -STOP -x kube-scheduler")
    cluster.play("renew", "--limit", host.name).succeeds().says("kube-scheduler: it is frozen")
    assert not host.works(STOPPED)
    cluster.assert_healthy()


def test_no_voter_is_restarted_while_a_member_is_half_replaced(cluster):
    first, _, last = cluster.etcd
    run = cluster.play("replace_member", day2_member=last.name, day2_force_replace=True)
    last.sh(f"while [ -e /var/lib/etcd/member ]; do sleep 0.02; done; {KILL_MODULE}")
    run.fails()
    listed = first.sh(first.etcdctl("member list")).splitlines()
    assert sum(line.endswith("false") for line in listed) == 2
    pid = first.sh("pgrep -x etcd")
    renewal = {"day2_force_renew": True, "day2_cert_names": ["etcd-server"]}
    cluster.play("renew", "--limit", first.name, **renewal).fails("only 1 of 2 voters", "day2.kubeadm.replace_member")
    assert first.sh("pgrep -x etcd") == pid
    cluster.play("replace_member", day2_member=last.name).succeeds()
    eventually(last.ready, "its control plane")
    assert len(members.ids(first)) == 3
    with cluster.unchanged_files():
        cluster.play("rollback").fails("a replace_member is not undone")
