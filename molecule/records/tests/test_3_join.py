"""A control-plane host joins with plain kubeadm, which brings the flags and not the files that they name."""

import pytest
import yaml
from cluster.encryption import FILE, contents, make_secrets
from cluster.hosts import MANIFESTS, eventually

from lab.kubeadm import ANY_MACHINE

POLICY = "/etc/kubernetes/audit-policy.yaml"
AUDITING = {
    "day2_apiserver_extra_args": {"audit-policy-file": POLICY, "audit-log-path": "-"},
    "day2_files": [
        {"path": POLICY, "content": {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]}}
    ],
}


@pytest.fixture(scope="module")
def fresh(cluster):
    """The last control-plane host is reset, loses all that we had put there, and begins to join again."""
    host = cluster.control_plane[-1]
    make_secrets(cluster, 20)
    cluster.play("control_plane", **AUDITING).succeeds()
    cluster.play("encryption", day2_encryption="enabled").succeeds()

    join = yaml.safe_load(host.read("/etc/kubernetes/kubeadm-client.conf"))
    key = join["controlPlane"]["certificateKey"]
    cluster.first.sh(f"kubeadm init phase upload-certs --upload-certs --certificate-key {key}")
    host.sh(f"kubeadm reset --force; rm -rf /var/lib/day2 {POLICY}")
    cluster.first.kubectl(f"delete node {host.name}")
    host.sh(f"systemd-run --quiet --unit join kubeadm join {ANY_MACHINE} --config /etc/kubernetes/kubeadm-client.conf")
    eventually(lambda: host.works(f"test -e {MANIFESTS}/etcd.yaml; {host.etcdctl('endpoint health')}"), "its member")
    return host


def test_no_empty_file_is_left_and_check_names_the_cause(cluster, fresh):
    assert not fresh.works(f"test -e {POLICY}")
    run = cluster.play("check", day2_fail_on=["unhealthy"])
    run.fails("kube-apiserver cannot start without", POLICY, FILE, "Run day2.kubeadm.reconcile")
    assert "day2.kubeadm.renew" not in run.text, repr(run)


def test_reconcile_brings_the_files_from_the_inventory_and_sealed_from_a_peer(cluster, fresh):
    secret = yaml.safe_load(cluster.first.read(FILE))["resources"][0]["providers"][0]["secretbox"]["keys"][0]["secret"]
    cluster.play("reconcile", "--check", **AUDITING).succeeds().says("missing, so copied from cp1")
    assert not fresh.works(f"test -e {FILE}")

    cluster.play("reconcile", "-vvv", **AUDITING).succeeds().hides(secret)
    for path in (POLICY, FILE):
        assert fresh.sh(f"stat -c %a {path}; cat {path}") == cluster.first.sh(f"stat -c %a {path}; cat {path}")
    assert contents(fresh) == contents(cluster.first)
    eventually(lambda: fresh.sh("systemctl show -P ActiveState join") == "inactive", "kubeadm to finish the join")
    eventually(lambda: fresh.works("curl -ksf https://localhost:10259/readyz"), "its scheduler to reach the API")
    cluster.play("check", day2_fail_on=["unhealthy", "drift"], **AUDITING).succeeds()
