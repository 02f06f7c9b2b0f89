"""Settings with which every component is healthy, while no node can join, or no pod is admitted, made or scheduled."""

import json

import pytest
from cluster.hosts import eventually

pytestmark = pytest.mark.slow
CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
HEALTH = ("/livez", "/readyz", "/healthz")
AGENT = {
    "apiVersion": "apps/v1",
    "kind": "DaemonSet",
    "metadata": {"name": "agent", "namespace": "kube-system"},
    "spec": {
        "selector": {"matchLabels": {"app": "agent"}},
        "template": {
            "metadata": {"labels": {"app": "agent"}},
            "spec": {
                "hostNetwork": True,
                "nodeSelector": {"example.org/none": "yes"},
                "containers": [{"name": "agent", "image": "agent:1", "securityContext": {"privileged": True}}],
            },
        },
    },
}


def with_file(component, flag, content):
    path = f"/etc/kubernetes/{component}-{flag}.yaml"
    return {"day2_files": [{"path": path, "content": content}], f"day2_{component}_extra_args": {flag: path}}


def anonymous_only(*paths):
    anonymous = {"enabled": True, "conditions": [{"path": each} for each in paths]}
    head = {"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration"}
    return with_file("apiserver", "authentication-config", {**head, "anonymous": anonymous})


def baseline(*exempt):
    security = {
        "apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "baseline"},
        "exemptions": {"namespaces": exempt},
    }
    head = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration"}
    plugins = [{"name": "PodSecurity", "configuration": security}]
    return with_file("apiserver", "admission-control-config-file", {**head, "plugins": plugins})


def profiles(*names):
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": "/etc/kubernetes/scheduler.conf"},
        "profiles": [{"schedulerName": each} for each in names],
    }
    return with_file("scheduler", "config", config)


def anonymous_status(host, path):
    return host.sh(f"curl -sk -o /dev/null -w '%{{http_code}}' https://localhost:6443{path}")


@pytest.fixture(autouse=True)
def _leaves_no_object(cluster):
    cluster.forget_back_off()
    yield
    assert "day2-witness" not in cluster.first.kubectl("get pods,replicasets -A -o name")


@pytest.fixture
def _agent(cluster):
    cluster.first.put("/root/agent.json", json.dumps(AGENT))
    cluster.first.kubectl("create -f /root/agent.json")
    yield
    cluster.first.kubectl("delete -f /root/agent.json")


def test_anonymous_access_for_the_health_paths_alone_is_undone(cluster, undone):
    with undone():
        run = cluster.play("control_plane", **anonymous_only(*HEALTH))
        run.fails("fails the smoke test cluster-info", "401", "list authentication-config in", "rolled back")
    assert anonymous_status(cluster.first, CLUSTER_INFO) == "200"


@pytest.mark.usefixtures("_agent")
def test_pod_security_that_refuses_kube_systems_pods_is_undone(cluster, undone):
    with undone():
        run = cluster.play("control_plane", **baseline())
        run.fails("fails the smoke test daemonset-agent", 'violates PodSecurity "baseline', "rolled back")


@pytest.mark.usefixtures("_agent")
def test_both_pass_with_the_exceptions_that_the_manual_gives(cluster):
    one, other = anonymous_only(*HEALTH, CLUSTER_INFO), baseline("kube-system")
    both = {name: one[name] + other[name] if name == "day2_files" else one[name] | other[name] for name in one}
    run = cluster.play("control_plane", "--limit", "cp1", **both).succeeds()
    assert "the smoke test " not in run.text.replace("for the smoke test ", "")
    assert [anonymous_status(cluster.first, path) for path in (CLUSTER_INFO, "/version")] == ["200", "401"]
    cluster.play("rollback", "--limit", "cp1").succeeds()


def test_a_controller_manager_without_its_controllers_is_undone(cluster, undone):
    with undone():
        run = cluster.play("control_plane", day2_controller_manager_extra_args={"controllers": "bootstrapsigner"})
        run.fails("leads, but fails the smoke test observe-replicaset", "rolled back")
    cluster.first.kubectl("create namespace afterwards")
    eventually(lambda: cluster.first.kubectl("-n afterwards get serviceaccounts -o name"), "the controllers to work")


def test_a_schedulers_new_file_is_tried_once_in_a_roll(cluster):
    cluster.play("control_plane", **profiles("default-scheduler")).succeeds()
    cluster.forget_back_off()
    run = cluster.play("control_plane", **profiles("default-scheduler", "second")).succeeds()
    assert all(f"to {host.name}. The one on" not in run.text for host in cluster.control_plane[1:]), repr(run)
    assert cluster.first.kubectl("-n kube-system get lease kube-scheduler -o jsonpath={.metadata.annotations}")
    cluster.assert_nothing_to_do("control_plane", **profiles("default-scheduler", "second"))


def test_a_schedulers_file_without_the_default_profile_is_undone(cluster, undone):
    """After the test above, only the file changes. The pod of a turn that was killed is still there."""
    cluster.first.kubectl("""-n kube-system run day2-witness-cp1 --image a --overrides '{"spec":{"nodeName":"w1"}}'""")
    with undone():
        run = cluster.play("control_plane", **profiles("second"))
        run.fails("leads, but fails the smoke test schedule-pod", "rolled back")
    assert "schedulerName: default-scheduler" in cluster.first.read("/etc/kubernetes/scheduler-config.yaml")
