"""What the inventory drops stays and is named. Null and `state: absent` take it back."""

import pytest
from cluster.flags import recorded
from cluster.hosts import MANIFESTS

pytestmark = pytest.mark.slow
POLICY, RESOLV = "/etc/kubernetes/audit.yaml", "/etc/kubernetes/resolv.conf"
RULES = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]}
ABSENT = {"day2_files": [{"path": path, "state": "absent"} for path in (POLICY, RESOLV)]}
NULLS = {"day2_apiserver_extra_args": {"audit-policy-file": None}, "day2_kubelet_config": {"resolvConf": None}}


def having(cluster, path):
    return [host for host in cluster.nodes if host.works(f"test -e {path}")]


def mentions_of_the_policy(cluster):
    manifests = [host.read(f"{MANIFESTS}/kube-apiserver.yaml") for host in cluster.control_plane]
    return {text.count(POLICY) for text in (*manifests, recorded(cluster))}


def test_what_the_inventory_drops_stays_and_is_named(cluster):
    cluster.forget_back_off()
    cluster.play(
        "reconcile",
        day2_files=[{"path": POLICY, "content": RULES}, {"path": RESOLV, "content": "nameserver 127.0.0.1\n"}],
        day2_apiserver_extra_args={"audit-policy-file": POLICY},
        day2_kubelet_config={"resolvConf": RESOLV},
    ).succeeds()
    # The flag, and the mount's two paths.
    assert mentions_of_the_policy(cluster) == {3}
    flag = "day2_apiserver_extra_args: {audit-policy-file: null}"
    field = "w1: kubelet keeps resolvConf", "day2_kubelet_config: {resolvConf: null}"
    with cluster.unchanged():
        run = cluster.play("reconcile").succeeds().says("Nothing is due", flag, *field)
        assert run.text.count("kubelet keeps") == 1
        cluster.play("kubelet").succeeds().says(*field).hides(flag)


def test_a_file_in_use_is_not_removed(cluster):
    with cluster.unchanged():
        cluster.play("control_plane", **ABSENT).fails(f"Not removing {POLICY}", "kube-apiserver would still load it")
        cluster.play("kubelet", **ABSENT).fails(f"Not removing {RESOLV} on w1", "kubelet would still load it")


def test_null_takes_the_mount_and_absent_the_file(cluster):
    cluster.forget_back_off()
    with cluster.unchanged():
        cluster.play("reconcile", "--check", **NULLS, **ABSENT).succeeds().says(f"remove {POLICY}", f"remove {RESOLV}")
    cluster.play("reconcile", **NULLS, **ABSENT).succeeds().hides("no longer names")
    assert (having(cluster, POLICY), having(cluster, RESOLV), mentions_of_the_policy(cluster)) == ([], [], {0})
    cluster.assert_healthy()
    cluster.assert_nothing_to_do("reconcile", **ABSENT)


def test_an_unused_file_goes_with_no_restart_and_rollback_brings_it_back(cluster):
    cluster.each(lambda host: host.put(POLICY, "old"), cluster.nodes)
    with cluster.counting_starts() as started:
        cluster.play("reconcile", **ABSENT).succeeds().says(f"removed {POLICY}")
        assert having(cluster, POLICY) == []
        cluster.play("rollback").succeeds()
    assert ({host.read(POLICY) for host in cluster.nodes}, started) == ({"old"}, {})
