"""etcd under systemd, set up in ways that the collection did not choose."""

import contextlib

import pytest
from cluster.hosts import eventually

SSL = "/etc/ssl/etcd/ssl"
TASK = "- {hosts: %s, become: true, gather_facts: false, tasks: [%s]}\n"
HEALTHY = "{day2.kubeadm.etcd_info: , register: info}, {assert: {that: info.healthy}}"


def restart(host):
    host.sh("systemctl restart etcd")


@contextlib.contextmanager
def configured(cluster, line):
    for host in cluster.etcd:
        host.sh("cp -a /etc/etcd.env /root/etcd.env; cat >> /etc/etcd.env", line.format(ip=host.ip) + "\n")
        restart(host)
    try:
        yield
    finally:
        for host in cluster.etcd:
            host.sh("cp -a /root/etcd.env /etc/etcd.env")
            restart(host)


def test_a_member_that_we_cannot_ask_is_not_taken_for_down(cluster):
    """e1 serves clients a certificate that nobody trusts, and votes all the while. e3 is down."""
    host, down = cluster.etcd[0], cluster.etcd[2]
    host.sh(
        f"cp -a /etc/etcd.env /root/; for half in .pem -key.pem; do cp {SSL}/member-e1$half /root/serving$half; done;"
        " sed -i 's|^ETCD_CERT_FILE=.*|ETCD_CERT_FILE=/root/serving.pem|;"
        " s|^ETCD_KEY_FILE=.*|ETCD_KEY_FILE=/root/serving-key.pem|' /etc/etcd.env; systemctl restart etcd;"
        " cp -a /root/etcd.env /etc/; openssl req -x509 -key /root/serving-key.pem -subj /CN=e1 -out /root/serving.pem"
    )
    down.sh("systemctl stop etcd")
    try:
        before = host.pids()
        cluster.play(TASK % ("e1", "{day2.kubeadm.component_restart: {components: [etcd]}}")).fails(
            "etcd3 is unhealthy", "only 1 of 3 voters would remain"
        )
        assert host.pids() == before
    finally:
        down.sh("systemctl start etcd")
        restart(host)


def test_health_on_a_port_of_its_own(cluster):
    with configured(cluster, "ETCD_LISTEN_CLIENT_HTTP_URLS=https://{ip}:2479,https://127.0.0.1:2479"):
        turn = "{day2.kubeadm.component_restart: {components: [etcd], force: true}}"
        run = cluster.play(TASK % ("e2", f"{HEALTHY}, {{day2.kubeadm.etcd_snapshot: }}, {turn}"), "-v")
        run.succeeds().says('"lock": "cluster"', "restarted etcd")
        cluster.play(TASK % ("cp1", "{day2.kubeadm.etcd_info: }")).fails("listen-client-http-urls")


def test_no_json_gateway(cluster):
    with configured(cluster, "ETCD_ENABLE_GRPC_GATEWAY=false"):
        cluster.play(TASK % ("e2", f"{HEALTHY}, {{day2.kubeadm.etcd_snapshot: }}")).fails(
            "All assertions passed", "No snapshot", "enable-grpc-gateway"
        )


def test_a_snapshot_prunes_only_ours_and_says_when_it_keeps_a_file(cluster):
    host, folder = cluster.etcd[2], "/var/lib/day2/snapshots/etcd"
    theirs = ["before-upgrade.db", "keep.db", "monday.db"]
    host.sh(f"rm -rf {folder}; mkdir -p {folder}; cd {folder}; touch {' '.join(theirs)} 20200101T000000.000000Z.db")
    cluster.play(TASK % ("e3", "{day2.kubeadm.etcd_snapshot: , loop: [1, 2, 3]}")).succeeds()
    names = host.sh(f"ls {folder}").split()
    assert names[3:] == theirs and not names[0].startswith("2020")

    path = f"{folder}/{names[0]}"
    host.sh(f"touch -d '3 days ago' {path}")
    before = host.sh(f"sha256sum < {path}").split()[0]
    task = f"{{day2.kubeadm.etcd_snapshot: {{path: {path}, overwrite: %s}}}}"
    cluster.play(TASK % ("e3", task % "false"), "-v").succeeds().says("no snapshot was taken", "3 days old", before)
    run = cluster.play(TASK % ("e3", task % "true"), "-v").succeeds()
    assert before not in run.says(host.sh(f"sha256sum < {path}").split()[0]).text


@pytest.mark.parametrize(("line", "killed"), [("", True), ("ETCD_UNSAFE_NO_FSYNC=true", False)])
def test_a_member_that_does_not_stop_in_time_is_killed_only_where_that_is_safe(cluster, line, killed):
    host = cluster.etcd[1]
    host.sh(f"cp -a /etc/etcd.env /root/; printf '%s\\n' ETCD_ELECTION_TIMEOUT=1250 {line} >> /etc/etcd.env")
    host.put("/etc/systemd/system/etcd.service.d/deaf.conf", "[Service]\nKillSignal=SIGWINCH\nTimeoutStopSec=200\n")
    host.sh("systemctl daemon-reload")
    host.sh("kill $(systemctl show -P MainPID etcd); sleep 1; systemctl restart etcd")
    pid = host.sh("systemctl show -P MainPID etcd")
    try:
        task = "{day2.kubeadm.component_restart: {components: [etcd], force: true, timeout: 20s}}"
        run = cluster.play(TASK % ("e2", task))
        eventually(lambda: host.sh("systemctl show -P SubState etcd") == "stop-sigterm", "the stop")
        assert host.works(f"sleep 10; kill -0 {pid}")
        run.succeeds().says("the hashes show no difference") if killed else run.fails("is still running")
        assert host.works(f"kill -0 {pid}") != killed
    finally:
        host.sh("rm -r /etc/systemd/system/etcd.service.d; systemctl daemon-reload; cp -a /root/etcd.env /etc/")
        host.sh("kill $(systemctl show -P MainPID etcd); sleep 1; systemctl restart etcd")


def test_after_the_timer_no_master_copy_is_old_or_unannounced(cluster):
    master, member, copy = cluster.etcd[0], cluster.etcd[1], f"{SSL}/admin-e2.pem"
    cluster.age(10, copy, hosts=[master, member])
    cluster.play("timer", "--limit", "e1,e2", day2_timer_calendar="2099-01-01").succeeds()
    member.sh("systemctl start day2-renew.service")
    assert "Kubespray's next run replaces admin-e2" in member.sh("journalctl -o cat -u day2-renew")
    assert "e1 has another master copy of admin-e2" in cluster.report()["e2"]["notes"][0]
    master.sh("systemctl start day2-renew.service")
    assert master.lasts(copy, 360) and master.x509(copy, "-pubkey") == member.x509(copy, "-pubkey")
    cluster.play("etcd").succeeds()
    assert master.read(copy) == member.read(copy) and not cluster.report()["e2"]["notes"]


def test_the_timer_runs_from_a_state_folder_with_odd_characters(cluster):
    host, folder = cluster.etcd[2], "/var/lib/day 2 %n $NO_SUCH'"
    play = f"""
    - hosts: e3
      become: true
      gather_facts: false
      module_defaults: {{day2.kubeadm.cert_renew: {{state_dir: "{folder}"}}}}
      roles: [day2.kubeadm.timer]
    """
    cluster.play(play, day2_timer_calendar="2099-01-01").succeeds()
    assert host.works("test -d /var/lib/day\\ 2*/timer")
    assert "Nothing to renew" in host.sh("systemctl start day2-renew.service; journalctl -o cat -u day2-renew")
