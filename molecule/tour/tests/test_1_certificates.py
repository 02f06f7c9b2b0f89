"""check, renew, timer and discovery. Each test ages or removes the files that it needs."""

import json

import yaml
from cluster.hosts import DISCOVERY, PKI, PODS

ADMIN, SERVING = "/etc/kubernetes/admin.conf", f"{PKI}/apiserver.crt"


def test_check_finds_a_due_certificate_and_renew_replaces_it(cluster, tmp_path):
    host = cluster.first
    cluster.age(10, SERVING, f"{PKI}/etcd/server.crt", ADMIN, hosts=[host])
    with cluster.unchanged(state=True):
        cluster.play("check", day2_fail_on=["due"], day2_report_dir=str(tmp_path)).fails()
        assert list(cluster.play("renew", "--check").succeeds().changed) == [host.name]
    reported = json.loads((tmp_path / "report.json").read_text())["hosts"][host.name]["certificates"]
    assert {each["name"] for each in reported if each["status"] == "due"} == {"apiserver", "etcd-server", "admin.conf"}

    with cluster.counting_starts() as started:
        cluster.play("renew").succeeds()
    assert [started[host.name][name] for name in PODS[:2]] == [1, 1] and list(started) == [host.name]
    listed = json.loads(host.sh("kubeadm certs check-expiration -o json"))["certificates"]
    assert min(each["residualTime"] for each in listed if not each["missing"]) > 360 * 86400
    assert host.served(6443) == host.x509(SERVING, "-serial")
    assert host.served(2379) == host.x509(f"{PKI}/etcd/server.crt", "-serial")
    cluster.play("check", day2_fail_on=["due", "unhealthy"]).succeeds()


def test_the_timer_renews_without_a_controller(cluster):
    host = cluster.first
    cluster.play("timer", day2_timer_calendar="2099-01-01").succeeds()
    assert all(each.works("systemctl is-enabled day2-renew.timer") for each in cluster.hosts)
    cluster.age(10, ADMIN, hosts=[host])
    host.sh("systemctl start day2-renew.service")
    assert host.lasts(ADMIN, 360)


def test_discovery_writes_what_the_cluster_publishes(cluster):
    cluster.each(lambda host: host.sh(f"rm -f {DISCOVERY}"))
    cluster.play("discovery").succeeds()
    published = cluster.first.kubectl("-n kube-public get configmap cluster-info -o jsonpath={.data.kubeconfig}")
    for host in cluster.nodes:
        assert yaml.safe_load(host.read(DISCOVERY))["clusters"] == yaml.safe_load(published)["clusters"]
