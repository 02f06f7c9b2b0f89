"""Renewal with no controller, and with two."""

import subprocess

from cluster.hosts import PKI, PODS, STORE

TEXTFILE = "/var/lib/node_exporter/day2.prom"
TIMER = {"day2_timer_textfile": TEXTFILE, "day2_timer_take_over": True, "day2_timer_calendar": "2099-01-01"}


def fire(host):
    host.sh("systemctl start day2-renew.service")
    return host.sh("journalctl -o cat -u day2-renew")


def test_the_timer_takes_over_from_kubesprays_timer(cluster):
    host = cluster.first
    host.put("/etc/systemd/system/k8s-certs-renew.service", "[Service]\nExecStart=/bin/true\n")
    host.put(
        "/etc/systemd/system/k8s-certs-renew.timer",
        "[Timer]\nOnCalendar=2099-01-01\n[Install]\nWantedBy=multi-user.target\n",
    )
    host.sh("systemctl enable --now k8s-certs-renew.timer")
    cluster.play("renew").succeeds().says("k8s-certs-renew.timer is enabled", "auto_renew_certificates: false")
    cluster.play("timer", day2_timer_calendar="now and then").fails("systemd does not understand day2_timer_calendar")

    cluster.play("timer", **TIMER).succeeds()
    assert all(each.infra.service("day2-renew.timer").is_enabled for each in cluster.hosts)
    assert not host.works("systemctl is-enabled k8s-certs-renew.timer")
    cluster.assert_nothing_to_do("timer", **TIMER)


def test_with_nothing_due_the_timer_only_writes_its_metrics(cluster):
    with cluster.unchanged(state=True):
        assert "Nothing to renew" in fire(cluster.first)
    subprocess.run(["promtool", "check", "metrics"], input=cluster.first.read(TEXTFILE), text=True, check=True)
    assert 'name="apiserver"' in cluster.first.read(TEXTFILE)


def test_three_timers_firing_together_take_turns(cluster):
    cluster.age(10)
    cluster.forget_back_off()
    with cluster.counting_starts() as started, cluster.keeping_quorum(), cluster.probing():
        logs = cluster.each(fire, cluster.control_plane)
    assert started == {host.name: dict.fromkeys(PODS, 1) for host in cluster.control_plane}
    assert (
        sum("waited for the cluster's lock, held by cp" in log and "has had it for" in log for log in logs.values())
        == 2
    )
    assert all("smoke tests passed" in log for log in logs.values())
    assert all(host.lasts(f"{PKI}/etcd/peer.crt", 360) for host in cluster.control_plane)


def test_the_timer_names_what_it_cannot_sign(cluster):
    worker = cluster.workers[0]
    with cluster.replaced(worker, worker.sh(f"readlink {STORE}"), "true"):
        cluster.age(-1, STORE, hosts=[worker])
        assert "kubelet.conf is due, but this host cannot sign it" in fire(worker)


def test_the_timer_can_be_removed(cluster):
    cluster.play("timer", day2_timer_state="absent").succeeds()
    for host in cluster.hosts:
        assert not host.sh(
            "find /etc/systemd /var/lib/day2 /var/lib/node_exporter -name '*day2*' ! -type d 2>/dev/null || true"
        )
    cluster.first.sh("systemctl is-enabled k8s-certs-renew.timer; systemctl disable --now k8s-certs-renew.timer")
    cluster.assert_nothing_to_do("timer", day2_timer_state="absent")


def test_two_runs_started_together_never_have_two_members_down(cluster):
    cluster.forget_back_off()
    play = (
        "- {hosts: '%s', become: true, gather_facts: false, tasks: [{day2.kubeadm.component_restart: {components:"
        " [etcd], force: true}}]}\n"
    )
    with cluster.counting_starts() as started, cluster.keeping_quorum():
        runs = [cluster.play(play % hosts) for hosts in ("cp1,cp2", "cp3,cp2")]
        assert "waited for the cluster's lock" in " ".join(run.succeeds().text for run in runs)
    assert {name: each["etcd"] for name, each in started.items()} == {"cp1": 1, "cp2": 2, "cp3": 1}
