"""The fault table of docs/safety.md.

After each fault: quorum held, no write lost, every file whole, and a rerun converges.
"""

import contextlib
import time

import pytest
from cluster.flags import NO_TRIAL
from cluster.hosts import MANIFESTS, PKI, eventually

ETCD_LEAVES = (f"{PKI}/etcd/server.crt", f"{PKI}/etcd/peer.crt")
TURN = "Gate, install, restart and prove "


def assert_whole(host):
    pairs = f"{PKI}/etcd/server {PKI}/etcd/peer"
    host.sh(
        f'for pair in {pairs}; do [ "$(openssl x509 -in $pair.crt -noout -pubkey)" = "$(openssl pkey -in $pair.key'
        ' -pubout)" ]; done'
    )
    assert not host.sh("find /etc/kubernetes -name '.day2-*'")


@pytest.fixture
def due(cluster):
    """etcd's certificates are due everywhere. Yields a context in which the fault happens."""
    cluster.age(10, *ETCD_LEAVES, hosts=cluster.etcd)
    cluster.forget_back_off()

    @contextlib.contextmanager
    def fault():
        with cluster.probing(), cluster.keeping_quorum():
            yield
            cluster.wait_until_healthy()
            cluster.each(assert_whole, cluster.etcd)
            cluster.play("renew", day2_rotate_keys=True).succeeds()
        for host in cluster.etcd:
            assert all(host.lasts(path, 360) for path in ETCD_LEAVES)
        cluster.assert_nothing_to_do("renew")

    return fault


def in_turn(host):
    """Wait until the turn has written its files. The host itself polls, since the moment is short."""
    host.sh(
        f"timeout 200 sh -c 'until openssl x509 -in {ETCD_LEAVES[0]} -noout -checkend 9000000; do sleep 0.05; done'"
        " >/dev/null"
    )


@pytest.mark.parametrize(
    "phase",
    [
        "Find what each turn would do",
        "Give each host its turn",
        "mid-turn",
        f"{TURN}cp2",
        "Prove that everything works",
    ],
)
def test_the_controller_is_killed(cluster, due, phase):
    with due():
        run = cluster.play("renew", day2_rotate_keys=True)
        in_turn(cluster.first) if phase == "mid-turn" else run.until(phase)
        run.kill()
        if phase == "mid-turn":
            eventually(
                lambda: cluster.first.works(
                    'grep -l \'"outcome": "done"\' /var/lib/day2/backups/$(ls /var/lib/day2/backups | tail'
                    " -1)/*/index.json"
                ),
                "the turn to end by itself",
            )


def test_a_host_is_lost_in_its_turn(cluster, due):
    with due():
        run = cluster.play("renew", day2_rotate_keys=True)
        in_turn(cluster.etcd[1])
        cluster.etcd[1].reboot()
        run.fails("UNREACHABLE")
        assert not cluster.etcd[2].lasts(ETCD_LEAVES[0], 30)


def test_a_host_is_lost_with_a_fatal_flag_in_place(cluster):
    host = cluster.first
    manifest = host.read(f"{MANIFESTS}/etcd.yaml")
    with cluster.probing(), cluster.keeping_quorum():
        run = cluster.play("etcd", day2_etcd_extra_args={"auto-compaction-retention": "weekly"}, **NO_TRIAL)
        eventually(lambda: "weekly" in host.read(f"{MANIFESTS}/etcd.yaml"), "the flag")
        host.reboot()
        run.fails("UNREACHABLE")
        cluster.play("renew").fails("rolled back")
    assert host.read(f"{MANIFESTS}/etcd.yaml") == manifest
    cluster.wait_until_healthy()
    cluster.assert_nothing_to_do("renew")


@pytest.mark.parametrize(
    "rule", ["", "meta l4proto tcp th dport 2380"], ids=["a peer is lost in another's turn", "a partition"]
)
def test_a_peer_drops_out(cluster, due, rule):
    _, waiting, lost = cluster.etcd
    with due():
        run = cluster.play("renew", day2_rotate_keys=True).until("Plan of run")
        # cp2's turn waits for its host's lock, so the fault comes after the plan and before the gate.
        waiting.sh("systemd-run --quiet --collect --unit hold flock /var/lib/day2 sleep 200")
        run.until(f"{TURN}cp2")
        with cluster.counting_starts() as started:
            lost.cut_off(40, rule)
            waiting.sh("systemctl stop hold")
            run.fails("Not restarting etcd on cp2", "cp3 is unhealthy")
            eventually(lambda: lost.works("! nft list table inet cut"), "the network to heal")
        assert "etcd" not in started.get("cp2", {}), repr(run)


@pytest.mark.parametrize(
    ("folder", "spoil", "says"),
    [
        (
            f"{PKI}/etcd",
            (
                "cp -a $d /root/c; mount -t tmpfs -o size=64k none $d; cp -a /root/c/. $d; rm -r /root/c; ! cat"
                " /dev/zero > $d/fill"
            ),
            "No space left",
        ),
        ("/var/lib/day2", "mkdir -p $d; mount -t tmpfs -o size=24k none $d", "No space left"),
        (f"{PKI}/etcd", "mount --bind -o ro $d $d", "Read-only file system"),
    ],
    ids=["a full disk", "a full disk for backups", "a read-only folder"],
)
def test_a_folder_cannot_be_written(cluster, due, folder, spoil, says):
    host = cluster.etcd[1]
    with due():
        host.sh(f"d={folder}; {spoil}")
        try:
            before = host.sh(f"sha256sum {PKI}/etcd/*.crt {PKI}/etcd/*.key")
            cluster.play("renew", day2_rotate_keys=True).fails(says)
            assert host.sh(f"sha256sum {PKI}/etcd/*.crt {PKI}/etcd/*.key") == before
            assert not cluster.etcd[2].lasts(ETCD_LEAVES[0], 30)
        finally:
            host.sh(f"umount -l {folder}")


def test_a_kubelet_is_stopped(cluster, due):
    host = cluster.etcd[1]
    with due():
        host.sh("systemctl stop kubelet")
        try:
            with cluster.unchanged():
                cluster.play("renew").fails("the kubelet is not running")
        finally:
            host.sh("systemctl start kubelet")


def test_a_nospace_alarm(cluster):
    host = cluster.first
    cluster.age(10, *ETCD_LEAVES, hosts=cluster.etcd)
    cluster.forget_back_off()
    member = host.sh(host.etcdctl("endpoint status -w fields") + " | awk '/MemberID/ {print $3}'")
    gateway = (
        f"curl -sf --cacert {PKI}/etcd/ca.crt --cert {PKI}/etcd/peer.crt --key {PKI}/etcd/peer.key"
        " https://localhost:2379/v3"
    )
    host.sh(
        f"""{gateway}/maintenance/alarm -d '{{"action": "ACTIVATE", "alarm": "NOSPACE", "memberID": "{member}"}}'"""
    )
    try:
        with cluster.keeping_quorum():
            cluster.play("renew").succeeds().says("etcd cannot hold the cluster's lock")
        assert all(each.lasts(ETCD_LEAVES[0], 360) for each in cluster.etcd)
    finally:
        host.sh(host.etcdctl("alarm disarm"))
    cluster.wait_until_healthy()


def test_a_learner_does_not_count_towards_the_quorum(cluster, due):
    host = cluster.first
    with due():
        eventually(
            lambda: host.works(host.etcdctl("member add learner --learner --peer-urls https://192.0.2.99:2380")),
            "the learner",
        )
        try:
            cluster.play("renew").succeeds()
        finally:
            learner = host.sh(host.etcdctl("member list") + " | awk -F, '/true$/ {print $1}'")
            eventually(lambda: host.works(host.etcdctl(f"member remove {learner}")), "the learner to go")


def test_the_lock_of_a_holder_that_died_expires(cluster, due):
    host = cluster.first
    with due():
        lease = host.sh(host.etcdctl("lease grant 25")).split()[1]
        host.sh(
            host.etcdctl(f"""put --lease {lease} /day2/lock '{{"holder": "a dead run", "since": {time.time()}}}'""")
        )
        cluster.play("renew").succeeds().says("held by a dead run, which has had it for")
