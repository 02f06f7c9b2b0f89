"""etcd, control_plane, rollback, kubelet and reconcile. Each test changes a setting of its own."""

import json

import pytest
from cluster import kubelets
from cluster.flags import recorded
from cluster.hosts import DISCOVERY, MANIFESTS

SCHEDULER = "kube-scheduler"


@pytest.mark.slow
def test_etcd_gets_a_flag(cluster):
    cluster.play("etcd", day2_etcd_extra_args={"snapshot-count": 10001}).succeeds()
    assert "--snapshot-count=10001" in cluster.first.command_line("etcd")
    assert "10001" in recorded(cluster)
    cluster.assert_healthy()


def test_control_plane_sets_a_flag_and_rollback_takes_it_back(cluster):
    host, manifest = cluster.first, f"{MANIFESTS}/{SCHEDULER}.yaml"
    before = host.read(manifest), host.command_line(SCHEDULER), recorded(cluster)
    cluster.play("control_plane", day2_scheduler_extra_args={"kube-api-burst": 101}).succeeds()
    assert "--kube-api-burst=101" in host.command_line(SCHEDULER) and "kube-api-burst" in recorded(cluster)

    cluster.forget_back_off()
    cluster.play("rollback").succeeds()
    assert (host.read(manifest), host.command_line(SCHEDULER), recorded(cluster)) == before


def test_kubelet_sets_a_field_between_the_hooks(cluster, tmp_path):
    worker, hooks = cluster.workers[0], {}
    for name in ("before", "after"):
        task = {"ansible.builtin.shell": f"systemctl show -P MainPID kubelet > /root/{name}-turn"}
        (tmp_path / f"{name}.yml").write_text(json.dumps([task]))
        hooks[f"day2_{name}_turn"] = str(tmp_path / f"{name}.yml")
    old = worker.sh("systemctl show -P MainPID kubelet")
    with cluster.counting_starts() as started:
        cluster.play("kubelet", "--limit", worker.name, day2_kubelet_config={"maxPods": 60}, **hooks).succeeds()
    assert started == {worker.name: {"kubelet": 1}}
    assert kubelets.configz(cluster, worker)["maxPods"] == 60
    assert worker.sh("cat /root/{before,after}-turn").split() == [old, worker.sh("systemctl show -P MainPID kubelet")]


def test_reconcile_renews_and_writes_the_discovery_file(cluster):
    host, worker, kubeconfig = cluster.first, cluster.workers[0], "/etc/kubernetes/admin.conf"
    cluster.age(10, kubeconfig, hosts=[host])
    worker.sh(f"rm -f {DISCOVERY}")
    with cluster.counting_starts() as started:
        cluster.play("reconcile", day2_discovery=True).succeeds()
    assert started == {} and host.lasts(kubeconfig, 360)
    assert f"server: https://{host.netloc}:6443" in worker.read(DISCOVERY)
    cluster.assert_nothing_to_do("reconcile", day2_discovery=True)


@pytest.mark.slow
def test_reconcile_renews_and_sets_a_flag_with_one_restart(cluster):
    host, kubeconfig = cluster.first, "/etc/kubernetes/scheduler.conf"
    wanted = {"day2_scheduler_extra_args": {"kube-api-qps": 51}}
    cluster.age(10, kubeconfig, hosts=[host])
    with cluster.counting_starts() as started:
        cluster.play("reconcile", **wanted).succeeds()
    assert started == {host.name: {SCHEDULER: 1, "kubelet": 1}}
    assert host.lasts(kubeconfig, 360) and "--kube-api-qps=51" in host.command_line(SCHEDULER)
    cluster.assert_nothing_to_do("reconcile", **wanted)
