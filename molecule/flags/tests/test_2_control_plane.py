"""The other components' flags, and everything in one roll."""

import pytest
from cluster.hosts import MANIFESTS, eventually

MANAGER = "kube-controller-manager"
DELEGATED = ("authentication-kubeconfig", "authorization-kubeconfig", "client-ca-file", "requestheader-client-ca-file")


@pytest.mark.slow
def test_the_controller_manager_gets_its_required_flags_back(cluster):
    host = cluster.control_plane[-1]
    before = host.command_line(MANAGER)
    host.sh(
        f"sed -E '/--({'|'.join(DELEGATED)})=/d' {MANIFESTS}/{MANAGER}.yaml > /root/m; mv /root/m"
        f" {MANIFESTS}/{MANAGER}.yaml"
    )
    eventually(lambda: host.works(f"pgrep -af '^{MANAGER} ' | grep -v client-ca-file"), "the stripped process")
    assert list(cluster.play("control_plane").succeeds().changed) == [host.name]
    assert sorted(host.command_line(MANAGER)) == sorted(before)
    cluster.assert_healthy()


def test_a_controller_manager_that_crashes_on_a_removed_flag_is_repaired(cluster):
    host = cluster.first
    host.sh(
        f"sed 's/^    - {MANAGER}$/&\\n    - --port=0/' {MANIFESTS}/{MANAGER}.yaml > /root/m; mv /root/m"
        f" {MANIFESTS}/{MANAGER}.yaml"
    )
    eventually(lambda: host.works(f"grep -r 'unknown flag: --port' /var/log/pods/*{MANAGER}*"), "the crash")
    cluster.play("control_plane", "--check").wait().says("has had no --port since 1.24")
    cluster.play("control_plane", day2_controller_manager_extra_args={"port": None}).succeeds()
    assert "--port=0" not in host.command_line(MANAGER)
    cluster.assert_healthy()


@pytest.mark.slow
def test_a_duplicate_manifest_is_refused(cluster):
    cluster.first.sh(f"cp {MANIFESTS}/kube-scheduler.yaml {MANIFESTS}/kube-scheduler.yaml.bak")
    try:
        with cluster.counting_starts() as started:
            cluster.play("control_plane", day2_scheduler_extra_args={"v": 2}).fails(
                "kube-scheduler.yaml.bak defines the same pod"
            )
        assert set(started) <= {cluster.first.name}
    finally:
        cluster.first.sh(f"rm {MANIFESTS}/kube-scheduler.yaml.bak; systemctl restart kubelet")
        cluster.wait_until_healthy()


@pytest.mark.slow
def test_a_changed_audit_policy_restarts_the_api_server(cluster):
    host, policy = cluster.first, "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: %s}]\n"
    host.put("/etc/audit/policy.yaml", policy % "None")
    audit = {
        "day2_apiserver_extra_args": {
            "audit-policy-file": "/etc/audit/policy.yaml",
            "audit-log-path": "/etc/audit/log",
        },
        "day2_apiserver_extra_volumes": [{"name": "audit", "hostPath": "/etc/audit", "mountPath": "/etc/audit"}],
    }
    cluster.play("control_plane", "--limit", host.name, **audit).succeeds()
    assert not host.works("test -s /etc/audit/log")
    host.put("/etc/audit/policy.yaml", policy % "Metadata")
    cluster.play("control_plane", "--limit", host.name, **audit).succeeds().says("restarted kube-apiserver")
    assert host.works("test -s /etc/audit/log")
    cluster.assert_nothing_to_do("control_plane", "--limit", host.name, **audit)
