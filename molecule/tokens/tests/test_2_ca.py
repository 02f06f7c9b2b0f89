"""With day2_restart_workloads, a CA's rotation needs no manual step inside the cluster."""

from cluster import kubelets
from cluster.hosts import PKI, eventually

from lab.production import WORKING


def test_the_workload_ends_up_under_the_new_ca(cluster):
    old = cluster.first.x509(f"{PKI}/ca.crt", "-subject")
    bare = '{"spec": {"terminationGracePeriodSeconds": 0}}'
    cluster.first.kubectl(f"run bare --image images.invalid/pause:lab --overrides '{bare}'")
    cluster.first.kubectl("wait --for condition=Ready pod/bare")
    serving = {"day2_kubelet_serving": "cluster"}
    cluster.play("kubelet", **serving).succeeds()
    for stage in ("trust", "issue", "retire"):
        cluster.forget_back_off()
        run = cluster.play(
            "rotate_ca", day2_ca="kubernetes", day2_ca_stage=stage, day2_restart_workloads=True, **serving
        ).succeeds()
        assert ("restarted DaemonSet" in run.text or "restarted Deployment" in run.text) == (stage == "trust")
        assert stage == "retire" or "restart them yourself: default/bare" in run.text
    assert cluster.first.x509(f"{PKI}/ca.crt", "-subject") != old
    assert all(cluster.each(kubelets.is_verified, cluster.nodes).values())
    eventually(lambda: cluster.first.works(WORKING), "the workload to write")
    restarts = cluster.first.kubectl("get pods -A -l app -o jsonpath={..restartCount}")
    assert set(restarts.split()) == {"0"}
    # kube-proxy reads the CA only when it starts.
    cluster.first.kubectl("create service clusterip later --tcp 80")
    eventually(lambda: cluster.workers[0].works("nft list ruleset | grep default/later"), "kube-proxy to act", 30)
    cluster.first.kubectl("delete pod bare")
