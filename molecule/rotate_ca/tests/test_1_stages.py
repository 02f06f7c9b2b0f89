"""Each CA is replaced, stage by stage."""

import base64
import contextlib
import json

import pytest
from cluster.cas import NAMES, Ca, assert_csrs_are_signed, new_worker
from cluster.consumers import has_the_hosts_file, run_kube_vip
from cluster.hosts import MANIFESTS, eventually


@contextlib.contextmanager
def running_pod(cluster, name):
    host = cluster.first
    image = host.sh("ctr -n k8s.io images list -q | grep pause:lab")
    spec = {"nodeName": cluster.workers[0].name, "hostNetwork": True, "tolerations": [{"operator": "Exists"}]}
    host.kubectl(f"run {name} --image {image} --image-pull-policy Never --overrides '{json.dumps({'spec': spec})}'")
    try:
        eventually(lambda: host.kubectl(f"get pod {name} -o jsonpath={{.status.phase}}") == "Running", "the pod")
        yield
    finally:
        host.kubectl(f"delete pod {name} --force")


def test_a_stage_out_of_order_and_a_limit_are_refused(cluster):
    ca = Ca(cluster, "etcd")
    with cluster.unchanged():
        ca.stage("issue").fails("Run the stage trust first")
        ca.stage("retire").fails("Run the stage trust first")
        ca.stage("trust", "--limit", "cp1").fails("Use no --limit")
        assert ca.stage("trust", "--check").succeeds().changed


def test_a_node_that_the_inventory_lacks_is_not_cut_off(cluster):
    with new_worker(cluster) as fresh, cluster.unchanged():
        Ca(cluster, "kubernetes").stage("trust").fails(f"nodes that are not in the inventory: {fresh.name}")


@pytest.mark.parametrize("name", NAMES)
def test_three_stages_leave_only_the_new_ca(cluster, name, figure):
    ca = Ca(cluster, name)
    ca.keep_a_client()
    cluster.play("discovery").succeeds()
    if name == "kubernetes":
        run_kube_vip(cluster)

    def take(stage):
        run = ca.take(stage)
        assert all(has_the_hosts_file(host, "kube-vip") for host in cluster.control_plane if name == "kubernetes")
        return run

    with running_pod(cluster, "from-before"), cluster.probing() as gaps:
        runs = [take("trust")]
        assert cluster.report()[ca.holder.name]["rotations"] == {name: "trust"}
        ca.stage("retire").fails("Run the stage issue first")
        cluster.assert_nothing_to_do("renew")
        ca.assert_discovery_files_follow()
        runs.append(take("issue"))
        assert ("or set day2_restart_workloads: default/from-before" in runs[-1].text) == (name == "kubernetes")
        assert ca.accepts_that_client()
        ca.assert_discovery_files_follow()
        assert_csrs_are_signed(cluster)
        cluster.assert_nothing_to_do("rotate_ca", day2_ca=name, day2_ca_stage="issue")
        runs.append(take("retire"))
    figure(f"the stages took {[round(run.seconds) for run in runs]}s; gaps: {gaps}")

    new = ca.holder.read(ca.path)
    assert new != ca.old
    ca.assert_only(new)
    ca.assert_discovery_files_follow()
    assert not ca.accepts_that_client()
    assert_csrs_are_signed(cluster)
    assert "ca-signer" not in cluster.first.read(f"{MANIFESTS}/kube-controller-manager.yaml")
    published = cluster.first.kubectl("get configmaps -A -o yaml")
    assert ca.old.splitlines()[5] not in published
    assert base64.b64encode(ca.old.encode()).decode()[400:500] not in published
    with new_worker(cluster) as fresh:
        cluster.assert_leases_are_renewed([fresh])
    cluster.assert_nothing_to_do("rotate_ca", day2_ca=name, day2_ca_stage="retire")
    ca.stage("abort").fails("no way back")
