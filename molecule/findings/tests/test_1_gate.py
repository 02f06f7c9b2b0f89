"""check as a gate for a pipeline: each fault fails it, and the advice that it gives clears it."""

import csv
import json
import subprocess

import pytest
from cluster.archives import Safe
from cluster.hosts import eventually
from cluster.reports import GATE, about, follow

ROLE = "node-role.kubernetes.io/control-plane"
STUCK = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "stuck", "namespace": "kube-system"},
    "spec": {
        "selector": {"matchLabels": {"app": "stuck"}},
        "template": {
            "metadata": {"labels": {"app": "stuck"}},
            "spec": {"nodeSelector": {"no": "such-node"}, "containers": [{"name": "a", "image": "images.invalid/a"}]},
        },
    },
}


@pytest.fixture
def worker(cluster):
    return cluster.workers[0]


def test_every_file_names_the_cluster(cluster, check, tmp_path):
    nodes = len(cluster.nodes)
    run = check(**GATE).succeeds()
    run.says("Cluster kubernetes: 0 findings", f"{nodes} of {nodes} Ready", "Last backup: none is known", "All clear")
    version = json.loads(cluster.first.kubectl("version -o json"))["serverVersion"]["gitVersion"].split("-")[0]
    page, metrics = ((tmp_path / f"report.{kind}").read_text() for kind in ("html", "prom"))
    assert run.report["cluster_name"] == "kubernetes"
    assert f"https://{cluster.first.netloc}:6443, Kubernetes {version}" in page
    assert all('cluster_name="kubernetes"' in line for line in metrics.splitlines() if not line.startswith("#"))
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    assert {row["cluster_name"] for row in csv.DictReader((tmp_path / "report.csv").open())} == {"kubernetes"}


def test_a_worker_that_is_not_ready(cluster, check, worker):
    worker.sh("systemctl stop containerd")
    try:
        cluster.first.kubectl(f"wait --timeout 120s --for condition=Ready=false node/{worker}")
        run = check(day2_fail_on=["unhealthy"]).fails(f"fatal: [{worker}]")
        assert about(run, f"node {worker} is NotReady", "container runtime") == ("unhealthy", [worker.name])
        assert "All clear" not in check().succeeds().says("has 1 finding", "passes only because day2_fail_on").text
        check("--limit", worker.name, **GATE).fails("is NotReady", "Cluster kubernetes: 1 finding")
    finally:
        worker.sh("systemctl start containerd; systemctl restart kubelet")
        cluster.first.kubectl(f"wait --timeout 120s --for condition=Ready node/{worker}")


def test_a_lost_role_a_deleted_node_and_a_workload_without_pods(cluster, check, worker):
    first, last = cluster.first, cluster.control_plane[-1]
    first.put("/root/stuck.json", json.dumps(STUCK))
    for words in ("create -f /root/stuck.json", f"label node {last} {ROLE}-", f"delete node {worker}"):
        first.kubectl(words)
    try:
        run = check(**GATE).fails()
    finally:
        first.kubectl("delete -f /root/stuck.json")
        first.kubectl(f"label node {last} {ROLE}=")
        worker.sh("systemctl restart kubelet")
    assert about(run, "Deployment kube-system/stuck has 0 of 1 pods")[0] == "unhealthy"
    assert about(run, "lacks that role") == ("unhealthy", [last.name])
    assert about(run, f"has no node {worker}") == ("drift", [worker.name])
    eventually(lambda: " Ready " in first.kubectl(f"get node {worker} --ignore-not-found"), "the node to come back")
    check(**GATE).succeeds()


def test_max_pods_that_differs_from_the_inventory(cluster, check, worker):
    def wanting(pods):
        return {"day2_kubelet_config": f"{{{{ {{'maxPods': {pods}}} if inventory_hostname == '{worker}' else {{}} }}}}"}

    cluster.play("kubelet", **wanting(150)).succeeds()
    with cluster.unchanged(state=True):
        run = check(day2_fail_on=["drift"], **wanting(160)).fails()
    assert about(run, "maxPods (is 150, should be 160)") == ("drift", [worker.name]) and run.commands == ["kubelet"]
    follow(cluster, run, **wanting(160))
    assert '"maxPods":160' in cluster.first.kubectl(f"get --raw /api/v1/nodes/{worker}/proxy/configz")
    check(**GATE, **wanting(160)).succeeds()

    assert about(check(**GATE).fails(), "no longer names", "{maxPods: null}") == ("drift", [worker.name])
    cluster.play("kubelet", **wanting("none")).succeeds()
    check(**GATE).succeeds()


def test_a_flag_that_differs_from_the_inventory(cluster, check):
    wanted = {"day2_scheduler_extra_args": {"v": "3"}}
    run = check(**GATE, **wanted).fails()
    assert about(run, "kube-scheduler differs from the inventory in v (is unset, should be 3)")[0] == "drift"
    assert run.commands == ["reconcile"]
    follow(cluster, run, **wanted)
    assert all("--v=3" in host.command_line("kube-scheduler") for host in cluster.control_plane)
    check(**GATE, **wanted).succeeds()
    cluster.play("control_plane", day2_scheduler_extra_args={"v": None}).succeeds()


def test_the_age_of_the_last_backup(cluster, check, tmp_path):
    safe = Safe(tmp_path)
    wanted = {**safe.backup, "day2_cluster_name": "prod é"}
    run = check(**GATE, **wanted).fails("Cluster prod é: 1 finding")
    assert about(run, "No backup of this cluster is known")[0] == "unhealthy" and run.commands == ["backup"]
    follow(cluster, run, **wanted)
    assert json.loads((safe.unpack(tmp_path / "open") / "index.json").read_text())["cluster_name"] == "prod é"
    check(**GATE).succeeds().says("seconds ago", "fetched from cp1")

    cluster.first.sh("rm /var/lib/day2/last_backup.json")
    check(**GATE, **wanted).succeeds().says(f"in {safe.folder}")
    safe.newest.rename(safe.folder / f"{safe.newest.name[:8]}-20200101T000000Z.tar.age")
    check(**GATE, **wanted).fails("days old, and day2_backup_max_age is 7d")


def test_a_workers_timer_names_the_cluster_and_is_installed_again_as_advised(cluster, check, worker):
    wanted = {"day2_timer_calendar": "2099-01-01", "day2_timer_textfile": "/root/day2.prom"}
    cluster.play("timer", **wanted).succeeds()
    worker.sh("systemctl start day2-renew.service; systemctl stop day2-renew.timer")
    assert f'day2_check_success{{host="{worker}",cluster_name="kubernetes"}} 1' in worker.read("/root/day2.prom")
    run = check(**GATE, **wanted).fails()
    assert about(run, "not enabled and active") == ("drift", [worker.name]) and run.commands == ["timer"]
    follow(cluster, run, **wanted)
    check(**GATE, **wanted).succeeds()
    cluster.play("timer", day2_timer_state="absent").succeeds()
