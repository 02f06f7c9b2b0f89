"""day2_restart_policy: reload."""

from pathlib import Path

import cluster as helpers
import pytest
import yaml
from cluster import encryption, traffic
from cluster.hosts import PKI, PODS, eventually

RELOAD = {"day2_restart_policy": "reload"}
SERVED = {6443: "apiserver", 2379: "etcd/server", 2380: "etcd/peer"}
HOLDERS = {"kube-controller-manager": 1, "kube-scheduler": 1}


def minutes(count):
    """Convert this time to days for `age`, which adds an hour."""
    return (count - 60) / 1440


def assert_reloaded(cluster, **variables):
    with traffic.workload_undisturbed(cluster), traffic.flowing(cluster) as found, cluster.counting_starts() as started:
        cluster.play("renew", **RELOAD, **variables).succeeds().says("reloaded etcd, kube-apiserver")
    assert traffic.failures(found) == {} and found["haproxy"]["requests"] > 50
    assert started == {host.name: HOLDERS for host in cluster.control_plane}
    for host in cluster.control_plane:
        for port, name in SERVED.items():
            assert host.served(port) == host.x509(f"{PKI}/{name}.crt", "-serial") and host.lasts(
                f"{PKI}/{name}.crt", 360
            )
    assert not any(each["pending_restarts"] for each in cluster.report().values())


def aggregate(cluster):
    worker, host = cluster.workers[0], cluster.first
    worker.put("/root/aggregated.py", (Path(helpers.__file__).parent / "on_host/aggregated.py").read_text())
    worker.put("/root/proxy-ca.crt", host.read(f"{PKI}/front-proxy-ca.crt"))
    worker.sh(
        "cd /root; openssl req -x509 -nodes -subj /CN=lab -keyout pair -out cert; cat cert >> pair;"
        " systemd-run -qGd python3 aggregated.py pair proxy-ca.crt"
    )
    own = {"name": "aggregated", "namespace": "default"}
    ports = [{"name": "https", "port": 443, "targetPort": 9443}]
    api = {"group": "lab.example", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": own}
    objects = [
        {"apiVersion": "v1", "kind": "Service", "metadata": own, "spec": {"ports": ports}},
        {
            "apiVersion": "v1",
            "kind": "Endpoints",
            "metadata": own,
            "subsets": [{"addresses": [{"ip": worker.ip}], "ports": [{"name": "https", "port": 9443}]}],
        },
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": "v1.lab.example"},
            "spec": {**api, "insecureSkipTLSVerify": True},
        },
    ]
    host.put("/root/aggregated.yaml", yaml.safe_dump_all(objects))
    host.kubectl("apply -f /root/aggregated.yaml")
    host.kubectl("wait --for condition=Available --timeout 2m apiservice v1.lab.example")


def test_the_plan_says_what_is_reloaded_and_what_cannot_be(cluster):
    force = {**RELOAD, "day2_force_renew": True}
    with cluster.unchanged():
        cluster.play("renew", "--check", **force).succeeds().says("would reload etcd, kube-apiserver; would restart")
        flag = {"day2_apiserver_extra_args": {"v": 1}}
        cluster.play("reconcile", "--check", **force, **flag).succeeds().says(
            "would reload etcd; would restart kube-api"
        )


def test_new_keys_are_taken_up_too_and_a_rollback_restarts_nothing_more(cluster):
    assert_reloaded(cluster, day2_force_renew=True, day2_rotate_keys=True)
    cluster.assert_nothing_to_do("renew")
    cluster.forget_back_off()
    with cluster.counting_starts() as started:
        cluster.play("rollback", **RELOAD).succeeds()
    assert started == {host.name: HOLDERS for host in cluster.control_plane}
    assert cluster.first.served(6443) == cluster.first.x509(f"{PKI}/apiserver.crt", "-serial")


def test_a_client_certificate_for_kubelets_that_ends_too_soon_needs_a_restart(cluster):
    host = cluster.first
    cluster.age(minutes(9), f"{PKI}/apiserver-kubelet-client.crt", hosts=[host])
    cluster.forget_back_off()
    with cluster.counting_starts() as started:
        cluster.play("renew", **RELOAD).succeeds().says("would expire before it takes up the new one")
    assert started[host.name]["kube-apiserver"] == 1 and "etcd" not in started[host.name]


@pytest.mark.slow
def test_an_encryption_key_is_replaced_with_no_restart(cluster):
    cluster.play("encryption", day2_encryption="enabled").succeeds()
    flag = {"encryption-provider-config-automatic-reload": True}
    cluster.play("control_plane", day2_apiserver_extra_args=flag).succeeds()
    with encryption.secrets_in_use(cluster), cluster.counting_starts() as started:
        (old,) = encryption.stored_with(cluster)
        cluster.play("encryption", day2_encryption="rotate", **RELOAD).succeeds().says("reloaded kube-apiserver")
    (new,) = encryption.stored_with(cluster)
    assert new != old and started == {}
    cluster.assert_nothing_to_do("encryption", day2_encryption="enabled", **RELOAD)


@pytest.mark.slow
def test_the_cluster_outlives_its_old_certificates(cluster):
    aggregate(cluster)
    cluster.forget_back_off()
    cluster.age(minutes(13))
    cluster.first.sh(f"cp {PKI}/apiserver.crt /root/old.crt")
    with cluster.counting_starts() as started:
        cluster.play("renew", day2_renew_before="1m").succeeds()
    assert all(set(started[host.name]) >= set(PODS) for host in cluster.control_plane)
    cluster.forget_back_off()
    assert not cluster.first.works("(openssl s_client -connect localhost:6443 </dev/null) | openssl x509 -checkend 900")
    assert_reloaded(cluster)

    def api_servers():
        return cluster.each(lambda host: host.sh("pgrep -of '^kube-apiserver '"), cluster.control_plane)

    before = api_servers()
    with traffic.workload_undisturbed(cluster):
        eventually(lambda: not cluster.first.works("openssl x509 -in /root/old.crt -checkend 0"), "expiry", 900)
        cluster.first.sh("sleep 20")
        cluster.forget_back_off()
    # Now every connection to a kubelet, to a member and between members is made anew.
    for host in cluster.control_plane:
        old = host.sh("pid=$(pgrep -of '^etcd '); kill $pid; echo $pid")
        eventually(lambda host=host, old=old: host.works(f"[ $(pgrep -of '^etcd ') != {old} ]"), "etcd to restart")
        cluster.wait_until_healthy()
        host.kubectl(f"create configmap after-{host.name}")
        assert host.kubectl(f"get --raw /api/v1/nodes/{cluster.workers[0].name}/proxy/healthz") == "ok"
        assert "APIResourceList" in host.kubectl("get --raw /apis/lab.example/v1")
    assert api_servers() == before
    assert not any(each["pending_restarts"] for each in cluster.report().values())
    cluster.assert_nothing_to_do("renew", **RELOAD)
