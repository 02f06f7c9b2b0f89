"""What the API server takes, though it looks wrong to a strict reader, is installed and blocks no renewal."""

import pytest
from cluster.hosts import MANIFESTS, PKI

API, POLICY, HOOK = "kube-apiserver", f"{PKI}/policy.yaml", "/etc/kubernetes/image-hook.kubeconfig"
BACKEND = {
    "apiVersion": "v1",
    "kind": "Config",
    "clusters": [{"name": "hook", "cluster": {"server": "https://127.0.0.1:6443/no-such-hook"}}],
    "users": [{"name": "api", "user": {}}],
    "contexts": [{"name": "hook", "context": {"cluster": "hook", "user": "api"}}],
    "current-context": "hook",
}
WANTED = {
    "day2_apiserver_extra_args": {
        "cors-allowed-origins": r"//example\.com(:|$)",
        "enable-admission-plugins": "NodeRestriction,ImagePolicyWebhook",
        "admission-control-config-file": "/etc/kubernetes/images.yaml",
        "audit-policy-file": POLICY,
        "audit-log-path": "-",
    },
    "day2_files": [
        {
            "path": "/etc/kubernetes/images.yaml",
            "content": {"imagePolicy": {"kubeConfigFile": HOOK, "retryBackoff": 1, "defaultAllow": True}},
        },
        {"path": HOOK, "content": BACKEND},
    ],
}


@pytest.mark.slow
def test_odd_values_are_applied_and_block_no_renewal(cluster):
    host, policy = cluster.first, "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]\n"
    host.put(POLICY, policy)
    cluster.play("control_plane", "--limit", host.name, **WANTED).succeeds()
    headers = host.sh("curl -ski -H 'Origin: https://example.com' https://localhost:6443/version")
    assert "access-control-allow-origin: https://example.com" in headers.lower()
    host.kubectl("run odd --image none --dry-run=server")
    assert 'name="ImagePolicyWebhook",operation="CREATE",rejected="false"' in host.kubectl("get --raw /metrics")

    # The same edit blocks a restart until the API server has shown that it starts with it.
    host.put(POLICY, policy + "kind: Policy\n")
    renew = {"day2_force_renew": True, "day2_cert_names": ["apiserver"]}
    cluster.play("renew", "--limit", host.name, **renew).fails(f"{POLICY} cannot be read")
    manifest, twice = f"{MANIFESTS}/{API}.yaml", "kind: Pod\n"
    host.sh(f"cat >> {manifest}", twice)
    host.sh(f"kill -9 $(pgrep -of '^{API} '); sleep 1; systemctl restart kubelet")
    cluster.wait_until_healthy()
    serial = f"openssl s_client -connect {host.ip}:6443 </dev/null 2>/dev/null | openssl x509 -noout -serial"
    before = host.sh(serial)
    cluster.play("renew", "--limit", host.name, **renew).succeeds()
    assert host.sh(serial) != before

    host.put(POLICY, policy)
    host.sh(f"truncate -s -{len(twice)} {manifest}")
    back = {"day2_apiserver_extra_args": dict.fromkeys(WANTED["day2_apiserver_extra_args"])}
    cluster.play("control_plane", "--limit", host.name, **back).succeeds()
    cluster.assert_healthy()
