"""1.34.0 to 1.34.3 and back, on three hosts whose etcd is 3.4."""

import json

import pytest
from cluster import upgrades
from cluster.hosts import MANIFESTS, PKI, eventually

from lab import releases

OLD, NEW, ETCD = "1.34.0", "1.34.3", "3.5.30-0"


@pytest.fixture(scope="module")
def wanted(cluster):
    return upgrades.offer(cluster, NEW)


def test_versions_that_cannot_be_reached_are_refused(cluster, wanted):
    with cluster.unchanged():
        cluster.play("upgrade").fails("Set day2_kubernetes_version")
        cluster.play("upgrade", day2_kubernetes_version="1.36.0").fails("one minor release at a time")
        cluster.play("upgrade", "--check", day2_kubernetes_version=NEW).fails("Set day2_binaries_dir")
        cluster.play("upgrade", "--check", **{**wanted, "day2_kubernetes_version": "1.34.2"}).fails("kubeadm is 1.34.3")


def test_a_patch_that_pins_an_image_is_refused(cluster, wanted):
    host, patch = cluster.control_plane[-1], "/etc/kubernetes/patches/kube-scheduler.yaml"
    pinned = {"name": "kube-scheduler", "image": f"images.invalid/kube-scheduler:v{OLD}"}
    host.put(patch, json.dumps({"spec": {"containers": [pinned]}}))
    with cluster.unchanged():
        cluster.play("upgrade", "--check", **wanted).fails("kube-scheduler would keep the image")
    host.sh(f"rm {patch}")


def test_an_image_that_fails_on_the_second_host_is_undone_there(cluster, wanted):
    first, second, third = cluster.control_plane
    image = "images.invalid/kube-scheduler"
    second.sh(f"ctr -n k8s.io images tag --force images.invalid/pause:lab {image}:v{NEW}")
    manifests = cluster.each(lambda host: host.sh(f"cat {MANIFESTS}/*"), [second, third])
    with cluster.keeping_quorum():
        run = cluster.play("upgrade", day2_restart_timeout="45s", **wanted)
        run.fails("kube-scheduler on cp2 did not come up", "rolled back", "The hosts now run:")
    run.says("cp1: etcd 3.4.23-0; kube-apiserver, kube-controller-manager, kube-scheduler 1.34.3; kubelet 1.34.0")
    assert cluster.each(lambda host: host.sh(f"cat {MANIFESTS}/*"), [second, third]) == manifests
    assert [upgrades.version_of(host, "kube-apiserver") for host in (first, second, third)] == [NEW, OLD, OLD]
    releases.load_images(second.name, NEW)


def test_a_killed_run_is_finished_with_etcd_and_a_due_certificate(cluster, wanted):
    releases.etcd(ETCD)
    cluster.each(lambda host: releases.load_images(host.name, ETCD), cluster.control_plane)
    cluster.age(10, f"{PKI}/apiserver.crt", hosts=cluster.control_plane)
    both = {**wanted, "day2_etcd_version": ETCD}
    with cluster.keeping_quorum():
        run = cluster.play("upgrade", **both).until("Have kubeadm render the kubelets")
        run.until(
            "Gate, install, restart and prove cp2", run.raw.count("Gate, install, restart and prove cp2") + 1
        ).kill()
        cluster.play("upgrade", **both).succeeds()
    upgrades.assert_runs(cluster, NEW)
    for host in cluster.control_plane:
        assert upgrades.version_of(host, "etcd") == "3.5.30" and host.lasts(f"{PKI}/apiserver.crt", 300)
    assert f"imageTag: {ETCD}" in cluster.first.kubectl("-n kube-system get cm kubeadm-config -o yaml")
    cluster.assert_nothing_to_do("upgrade", **both)


def test_rollback_takes_back_all_but_etcd(cluster):
    with cluster.keeping_quorum():
        cluster.play("rollback").succeeds().says("Go back from 1.34.3 to 1.34.0", "etcd only goes forward")
    eventually(lambda: NEW not in cluster.first.kubectl("get nodes"), "the nodes' versions")
    upgrades.assert_runs(cluster, OLD)
    assert {upgrades.version_of(host, "etcd") for host in cluster.control_plane} == {"3.5.30"}
