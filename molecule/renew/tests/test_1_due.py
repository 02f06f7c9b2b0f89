"""The main story: nothing is due, then everything is."""

import base64
import json
import time

import pytest
from cluster.hosts import PKI, PODS, STORE

KUBECONFIGS = [f"/etc/kubernetes/{name}.conf" for name in ("admin", "controller-manager", "scheduler")]
PAIRS = (
    "apiserver",
    "apiserver-kubelet-client",
    "apiserver-etcd-client",
    "front-proxy-client",
    "etcd/server",
    "etcd/peer",
    "etcd/healthcheck-client",
)
LEAVES = [*KUBECONFIGS, *(f"{PKI}/{name}.crt" for name in PAIRS)]
KUBELET_SERVING = "/var/lib/kubelet/pki/kubelet.crt"


def identities(host):
    return [
        host.x509(path, "-subject -issuer -pubkey -ext subjectAltName,keyUsage,extendedKeyUsage") for path in LEAVES
    ]


def assert_renewed(host, is_first):
    listed = json.loads(host.sh("kubeadm certs check-expiration -o json"))["certificates"]
    assert [each["residualTime"] // 86400 for each in listed if not each["missing"]] == [364] * (10 + is_first)
    for port, path in ((6443, "apiserver"), (2379, "etcd/server"), (2380, "etcd/peer")):
        assert host.served(port) == host.x509(f"{PKI}/{path}.crt", "-serial")
    assert host.sh("cat /home/$SUDO_USER/.kube/config") == host.sh("cat /etc/kubernetes/admin.conf")
    assert host.sh("stat -c '%U %a' /home/$SUDO_USER/.kube/config") == host.sh("echo $SUDO_USER 600")
    assert not host.lasts(KUBELET_SERVING, 30)


def test_329_days_left_is_nothing_to_do(cluster):
    cluster.age(329)
    cluster.reboot()
    cluster.assert_nothing_to_do("renew")


def test_check_mode_predicts_and_changes_nothing(cluster):
    cluster.age(10)
    cluster.forget_back_off()
    with cluster.unchanged(state=True):
        run = cluster.play("renew", "--check", "--diff").succeeds()
    assert set(run.changed) == {host.name for host in cluster.control_plane}
    run.says(
        f"--- before: {PKI}/apiserver.crt",
        "+not_after:",
        "would restart etcd, kube-apiserver, kube-controller-manager, kube-scheduler",
    )


def test_10_days_left_renews_every_leaf_with_one_restart_each(cluster, figure):
    before = cluster.each(identities, cluster.control_plane)
    with cluster.counting_starts() as started:
        with cluster.probing() as gaps:
            run = cluster.play("renew", "-vvv").succeeds()
        # A second restart may come late, so the count goes on for a minute.
        watched_until = time.monotonic() + 60
        figure(f"renew took {run.seconds:.0f}s at -vvv; gaps: {gaps}")
        assert cluster.each(identities, cluster.control_plane) == before
        for host in cluster.control_plane:
            assert_renewed(host, is_first=host is cluster.first)
            for line in host.sh(f"sed -sn 2p {PKI}/*.key {PKI}/etcd/*.key").splitlines():
                assert line not in run.raw
        cluster.assert_nothing_to_do("renew")
        time.sleep(max(0, watched_until - time.monotonic()))

    assert started == {host.name: dict.fromkeys(PODS, 1) for host in cluster.control_plane}
    run.says("is cp1's own address", "Set day2_renew_kubelet_serving")
    # Each API server drops its first connection to a kubelet here, since its client certificate has been aged.
    assert "failed before its turn" not in run.text
    assert base64.b64encode(b"-----BEGIN RSA PRIVATE KEY----").decode() not in run.raw


@pytest.mark.slow
def test_kubelets_get_a_serving_certificate_on_request_and_a_client_one_by_csr(cluster):
    worker = cluster.workers[0]
    worker.embed_kubelet_certificate()
    worker.sh("sed -i 's/^rotateCertificates:.*/rotateCertificates: false/' /var/lib/kubelet/config.yaml")
    worker.sh("rm /var/lib/kubelet/pki/kubelet-client-*")
    cluster.age(10, "/etc/kubernetes/kubelet.conf", hosts=[worker])
    rotated = cluster.first.x509(STORE, "-serial")
    cluster.age(10, STORE, hosts=[cluster.control_plane[1]])
    worker.sh("systemctl restart kubelet")

    with cluster.counting_starts() as started:
        cluster.play("renew", day2_renew_kubelet_serving=True).succeeds()

    assert started == {host.name: {"kubelet": 1} for host in cluster.nodes}
    assert worker.lasts("/etc/kubernetes/kubelet.conf", 360)
    assert "CN=system:node:w1" in worker.x509("/etc/kubernetes/kubelet.conf", "-subject -nameopt rfc2253")
    assert not worker.infra.file(f"{PKI}/ca.key").exists
    assert cluster.first.x509(STORE, "-serial") == rotated
    assert "day2" not in cluster.control_plane[1].sh(f"readlink {STORE}")
    for host in cluster.nodes:
        assert host.lasts(KUBELET_SERVING, 360)
        assert host.served(10250) == host.x509(KUBELET_SERVING, "-serial")
    cluster.assert_leases_are_renewed()


def test_after_kubeadm_has_renewed_the_restarts_are_pending(cluster):
    host = cluster.control_plane[-1]
    cluster.forget_back_off()
    host.sh("kubeadm certs renew all")
    # A fresh certificate on the socket proves nothing about what else the process holds.
    assert host.served(2379) == host.x509(f"{PKI}/etcd/server.crt", "-serial")
    assert {
        name: found["pending_restarts"] for name, found in cluster.report().items() if found["pending_restarts"]
    } == {host.name: list(PODS)}

    host.kubectl(f"-n kube-system delete pod kube-scheduler-{host.name} --wait=false")
    files = host.files()
    with cluster.counting_starts() as started:
        cluster.play("renew").succeeds()
    assert started == {host.name: dict.fromkeys(PODS, 1)}
    assert host.files() == files
    assert not any(found["pending_restarts"] for found in cluster.report().values())


@pytest.mark.slow
def test_a_wanted_san_is_served_and_a_deleted_certificate_comes_back(cluster):
    host = cluster.control_plane[1]
    before = identities(host)
    host.sh(f"rm {PKI}/etcd/healthcheck-client.crt {PKI}/apiserver.crt")
    cluster.play("renew", "--limit", host.name, day2_apiserver_sans=["API.example.org", "192.0.2.200"]).succeeds().says(
        "kubeadm-config is left alone"
    )
    sans = host.served(6443, "-ext subjectAltName")
    assert "DNS:api.example.org" in sans and "IP Address:192.0.2.200" in sans and "DNS:kubernetes.default" in sans
    assert host.x509(LEAVES[-1], "-subject -pubkey").splitlines()[0] == before[-1].splitlines()[0]
    assert "example.org" not in cluster.first.served(6443, "-ext subjectAltName")


@pytest.mark.slow
def test_new_keys_on_request(cluster):
    def keys(host):
        return [host.x509(path, "-pubkey") for path in LEAVES]

    cluster.forget_back_off()
    before = cluster.each(keys, cluster.control_plane)
    cluster.play("renew", day2_force_renew=True, day2_rotate_keys=True, day2_validity="90d").succeeds()
    for host in cluster.control_plane:
        assert not set(keys(host)) & set(before[host.name])
        assert host.lasts(LEAVES[0], 89) and not host.lasts(LEAVES[0], 91)
    cluster.assert_healthy()
