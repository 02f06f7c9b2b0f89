"""The kubelets serve what the cluster's CA has signed, and only for their own names."""

from cluster import kubelets
from cluster.hosts import PKI, eventually

from lab.settings import VIP

SERVING = {"day2_kubelet_serving": "cluster"}
VERIFYING = {"day2_apiserver_extra_args": {"kubelet-certificate-authority": f"{PKI}/ca.crt"}}


def assert_logs_work(cluster):
    assert all(cluster.each(kubelets.is_verified, cluster.nodes).values())
    for pod in cluster.first.kubectl("-n kube-system get pods -l app=kube-proxy -o name").split():
        assert all(host.kubectl(f"-n kube-system logs --tail 1 {pod}") for host in cluster.control_plane)


def test_the_api_servers_can_verify_the_kubelets(cluster):
    cluster.play("control_plane", **VERIFYING).fails("does not vouch", "day2_kubelet_serving")
    cluster.forget_back_off()
    cluster.play("kubelet", **SERVING).succeeds().says("joins later has no logs or exec")
    cluster.play("control_plane", **VERIFYING).succeeds()
    assert_logs_work(cluster)
    cluster.assert_nothing_to_do("reconcile", **SERVING, **VERIFYING)


def test_a_request_is_approved_without_the_proof_too(cluster):
    worker = cluster.workers[0]
    worker.sh(f"rm {kubelets.SERVING}")
    unproved = {"day2_force_restart": True, "day2_allow_unsafe_flags": ["configz"]}
    cluster.play("kubelet", "--limit", worker.name, **SERVING, **unproved).succeeds()
    eventually(lambda: kubelets.is_verified(worker), "its certificate", 20)


def test_only_a_nodes_own_names_are_approved(cluster):
    worker, second = cluster.workers[0], cluster.control_plane[1]
    bad = {"name": "DNS:w1,DNS:cp2", "address": f"IP:{second.ip}", "vip": f"IP:{VIP}", "service": "IP:10.96.0.1"}
    for name, sans in {**bad, "own": f"DNS:w1,IP:{worker.ip}"}.items():
        kubelets.request(worker, name, sans)
    kubelets.request(second, "vip-of-cp2", f"IP:{VIP}")
    # Its word for it changes nothing.
    worker.sh("systemctl stop kubelet")
    claim = f'[{{"op": "add", "path": "/status/addresses/-", "value": {{"type": "ExternalIP", "address": "{VIP}"}}}}]'
    cluster.first.kubectl(f"patch node w1 --subresource status --type json -p '{claim}'")
    cluster.play("check", day2_fail_on=["unhealthy"]).fails("serving certificate wait, from cp2, w1")
    run = cluster.play("kubelet", "--limit", "cp1", **SERVING).succeeds()
    worker.sh("systemctl start kubelet")
    run.says("Approved the serving certificates of w1", f"w1 asks for {VIP}")
    assert kubelets.unapproved(cluster) == {*bad, "vip-of-cp2"}


def test_the_timer_approves_later_requests(cluster):
    worker, refused = cluster.workers[0], kubelets.unapproved(cluster)
    cluster.play("timer", **SERVING).succeeds()
    cluster.assert_nothing_to_do("timer", **SERVING)
    worker.sh(f"rm {kubelets.SERVING}; systemctl restart kubelet")
    eventually(lambda: kubelets.unapproved(cluster) - refused, "its request", 60)
    cluster.control_plane[2].sh("systemctl start day2-renew")
    assert kubelets.unapproved(cluster) == refused
    eventually(lambda: kubelets.is_verified(worker), "its certificate", 30)
    cluster.first.kubectl(f"delete csr {' '.join(refused)}")
    cluster.play("timer", day2_timer_state="absent").succeeds()
