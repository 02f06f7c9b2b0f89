"""Settings that must outlive upgrades and joins."""

from .hosts import MANIFESTS, eventually

POLICY = "/etc/kubernetes/audit/policy.yaml"
LOGS = "/var/log/kubernetes"
HARDENED = {
    "day2_graceful_shutdown": "5s",
    "day2_kubelet_serving": "cluster",
    "day2_files": [
        {
            "path": POLICY,
            "content": {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]},
        }
    ],
    "day2_apiserver_extra_volumes": [
        {"name": "audit", "hostPath": LOGS, "mountPath": LOGS, "pathType": "DirectoryOrCreate"}
    ],
    "day2_apiserver_extra_args": {
        "audit-policy-file": POLICY,
        "audit-log-path": f"{LOGS}/audit.log",
        "kubelet-certificate-authority": "/etc/kubernetes/pki/ca.crt",
    },
}
SCHEDULER = f"{MANIFESTS}/kube-scheduler.yaml"


def with_scheduler_flag(host, flag):
    host.sh(f"sed 's/^    - kube-scheduler$/&\\n    - {flag}/' {SCHEDULER} > /root/edited; mv /root/edited {SCHEDULER}")
    eventually(lambda: host.works(f"pgrep -f '^kube-scheduler.*{flag}'") and host.ready(), "the scheduler")


def harden(cluster):
    """Turn on auditing, verified kubelets, draining and encryption, and store the Secret `kept`."""
    cluster.play("reconcile", **HARDENED).succeeds()
    cluster.play("encryption", day2_encryption="enabled", day2_graceful_shutdown="5s").succeeds()
    cluster.first.kubectl("create secret generic kept --from-literal=word=secret")


def assert_hardened(host):
    assert "k8s:enc:" in host.sh(f"{host.etcdctl('get /registry/secrets/default/kept')} | tr -cd '[:print:]'")
    assert host.kubectl("get secret kept -o jsonpath={.data.word} | base64 -d") == "secret"
    assert host.works(f"grep -q secrets/kept {LOGS}/audit.log")
