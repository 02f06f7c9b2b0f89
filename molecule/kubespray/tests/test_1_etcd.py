"""etcd and etcd-events under systemd, on hosts of their own."""

import pytest

SSL = "/etc/ssl/etcd/ssl"


def serial(host, name):
    return host.x509(f"{SSL}/{name}.pem", "-serial")


def test_a_cluster_that_is_right_is_left_alone(cluster):
    assert set(cluster.play("reconcile").succeeds().says("force_etcd_cert_refresh: false").changed) == {
        host.name for host in cluster.nodes
    }
    cluster.assert_nothing_to_do("reconcile")
    names = {host: {each["name"] for each in found["certificates"]} for host, found in cluster.report().items()}
    assert names["e2"] == {"etcd-ca", "member-e2", "admin-e2"}
    assert names["w1"] == {"ca", "kubelet.conf", "kubelet-serving", "etcd-ca", "node-w1"}
    assert {name for name in names["cp2"] if "etcd" in name or "node" in name} == {"etcd-ca", "node-cp2"}


def test_a_deleted_certificate_is_served_before_the_next_task(cluster):
    host = cluster.etcd[1]
    before = host.x509(f"{SSL}/member-e2.pem", "-subject -pubkey -ext subjectAltName,extendedKeyUsage")
    # The first member's keys are root's, which would hide whether a rebuilt copy gets the owner of its key.
    cluster.etcd[0].sh(f"chown etcd {SSL}/member-e2-key.pem")
    cluster.each(lambda each: each.sh(f"rm {SSL}/member-e2.pem"), cluster.etcd[:2])
    with cluster.counting_starts() as started:
        cluster.play("""
            - hosts: all:!spare
              become: true
              gather_facts: false
              roles: [day2.kubeadm.etcd]
              tasks:
                - shell: >-
                    [ "$(openssl s_client -connect localhost:2379 </dev/null | openssl x509 -noout -serial)"
                    = "$(openssl x509 -in /etc/ssl/etcd/ssl/member-e2.pem -noout -serial)" ]
                  when: inventory_hostname == 'e2'
                - assert:
                    that:
                      - day2_renewed == (['member-e2'] if inventory_hostname == 'e2' else [])
                      - day2_restarted == (['etcd', 'etcd-events'] if inventory_hostname == 'e2' else [])
            """).succeeds()
    assert started == {"e2": {"etcd": 1, "etcd-events": 1}}
    assert host.x509(f"{SSL}/member-e2.pem", "-subject -pubkey -ext subjectAltName,extendedKeyUsage") == before
    assert serial(cluster.etcd[0], "member-e2") == serial(host, "member-e2")
    assert [each.sh(f"stat -c '%U %a' {SSL}/member-e2.pem") for each in cluster.etcd[:2]] == ["etcd 644"] * 2


def test_certificates_and_extra_vars_share_one_restart(cluster):
    cluster.age(10, f"{SSL}/member-*.pem", f"{SSL}/admin-*.pem", f"{SSL}/node-*.pem")
    before = cluster.etcd[0].read("/etc/etcd.env")
    variables = {"etcd_extra_vars": {"ETCD_SNAPSHOT_COUNT": 5000, "ETCD_ENABLE_PPROF": False}}
    with cluster.counting_starts() as started:
        cluster.play("etcd", day2_rotate_keys=True, **variables).succeeds().says("also used by calico-node")

    for host in cluster.etcd:
        assert started.pop(host.name) == {"etcd": 1, "etcd-events": 1}
        assert all("ETCD_SNAPSHOT_COUNT=5000" in host.environment(unit) for unit in ("etcd", "etcd-events"))
    assert {name: each["kube-apiserver"] for name, each in started.items()} == {"cp1": 1, "cp2": 1}
    assert cluster.etcd[0].read("/etc/etcd.env") == before.replace(
        "=True\n\n\n", "=True\n\n\nETCD_SNAPSHOT_COUNT=5000\nETCD_ENABLE_PPROF=False\n"
    )

    worker, master = cluster.workers[0], cluster.etcd[0]
    assert worker.lasts("/etc/calico/certs/cert.crt", 360)
    assert worker.works(
        f"[ /etc/calico/certs/cert.crt -ef {SSL}/node-w1.pem -a /etc/calico/certs/key.pem -ef {SSL}/node-w1-key.pem ]"
    )
    assert not worker.infra.file(f"{SSL}/ca-key.pem").exists
    assert cluster.control_plane[1].sh(f"readlink {SSL}/node-cp1.pem") == "node-cp2.pem"
    assert cluster.etcd[2].sh(f"stat -c '%U %a' {SSL}/member-e3{{,-key}}.pem").split("\n") == ["etcd 640"] * 2
    for host, name in (
        (cluster.etcd[2], "member-e3"),
        (cluster.etcd[1], "admin-e2"),
        (cluster.first, "node-cp1"),
        (worker, "node-w1"),
    ):
        assert master.sh(f"cat {SSL}/{name}{{,-key}}.pem | sha256sum") == host.sh(
            f"cat {SSL}/{name}{{,-key}}.pem | sha256sum"
        )
    cluster.assert_nothing_to_do("etcd", **variables)


@pytest.mark.slow
def test_a_change_to_the_events_cluster_leaves_etcd_alone(cluster):
    with cluster.counting_starts() as started:
        cluster.play("etcd", day2_etcd_events_extra_args={"log-level": "warn"}).succeeds()
    assert started == {host.name: {"etcd-events": 1} for host in cluster.etcd}
    assert "ETCD_LOG_LEVEL=warn" in cluster.etcd[2].environment("etcd-events")


def test_a_preview_refuses_a_variable_that_etcd_would_ignore(cluster):
    run = cluster.play("etcd", "--check", etcd_extra_vars={"ETCD_SNAPSHOT_CONT": "1"})
    run.fails("etcd would not start on e1", "Did you mean --snapshot-count?")
    assert "no trial start" not in run.text


def test_a_fatal_value_is_rolled_back_and_halts_the_roll_under_ignore_errors(cluster):
    before = cluster.each(lambda host: host.read("/etc/etcd.env"), cluster.etcd)
    with cluster.counting_starts() as started:
        cluster.play("""
            - hosts: etcd
              become: true
              gather_facts: false
              strategy: free
              ignore_errors: true
              tasks:
                - day2.kubeadm.etcd_env_reconcile:
                    extra_args: {ETCD_AUTO_COMPACTION_RETENTION: weekly}
                    allow_unsafe_flags: [trial-start]
            """).succeeds().says("weekly", "rolled back", "Halted")
    assert len(started) == 1
    assert cluster.each(lambda host: host.read("/etc/etcd.env"), cluster.etcd) == before
    cluster.assert_healthy()


@pytest.mark.slow
def test_certificates_that_someone_else_replaced_get_one_roll(cluster):
    cluster.each(lambda host: host.age(300, f"{SSL}/member-{host.name}.pem"), cluster.etcd)
    with cluster.counting_starts() as started:
        cluster.play("etcd").succeeds()
    assert started == {host.name: {"etcd": 1, "etcd-events": 1} for host in cluster.etcd}


@pytest.mark.slow
@pytest.mark.parametrize("everywhere", [False, True])
def test_certificates_that_the_live_peers_would_not_trust_restart_nothing(cluster, everywhere):
    hosts = cluster.etcd if everywhere else cluster.etcd[1:2]
    maker = cluster.etcd[0]
    maker.sh(
        "cd /root; openssl req -x509 -newkey rsa:2048 -nodes -keyout ca-key.pem -out ca.pem -days 900 -subj /CN=etcd-ca"
    )
    resign = (
        "for leaf in member-$(hostname) admin-$(hostname); do openssl x509 -in $leaf.pem -CA ca.pem -CAkey ca-key.pem"
        " -days 365 -out new; mv new $leaf.pem; done"
    )
    for host in hosts:
        host.sh(
            f"cp -a {SSL} /root/unspoilt-ssl; cd {SSL}; tee ca.pem > ca-key.pem",
            maker.read("/root/ca.pem") + maker.read("/root/ca-key.pem"),
        )
        host.sh(f"cd {SSL}; openssl x509 -in ca-key.pem -out ca.pem; {resign}")
    try:
        with cluster.unchanged():
            cluster.play("etcd").fails("the running cluster does not accept", "Nothing was changed")
    finally:
        for host in hosts:
            host.sh(f"cp -a /root/unspoilt-ssl/. {SSL}; rm -r /root/unspoilt-ssl")
