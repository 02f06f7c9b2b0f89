"""The same cluster is upgraded twice, one after the other: by us, and by kubeadm's documented procedure."""

import difflib
import json

import yaml
from cluster import upgrades
from cluster.archives import Safe
from cluster.hosts import MANIFESTS, PODS, eventually

from lab import lifecycle

OLD, NEW = "1.33.4", "1.34.3"
RBAC = "clusterroles,clusterrolebindings,roles,rolebindings"


def meaning(cluster):
    """Return what an upgrade leaves, without ids, times and the order of flags."""
    first, found = cluster.first, {}
    for name in PODS:
        pod = yaml.safe_load(first.read(f"{MANIFESTS}/{name}.yaml"))
        pod["spec"]["containers"][0]["command"].sort()
        found[f"manifest {name}"] = pod
    for each in json.loads(first.kubectl(f"get -A {RBAC} -o json"))["items"]:
        found[f"{each['kind']} {each['metadata']['name']}"] = [
            each.get(key) for key in ("rules", "subjects", "roleRef")
        ]
    for name in ("kubeadm-config", "kubelet-config", "kube-proxy", "coredns"):
        found[f"ConfigMap {name}"] = json.loads(first.kubectl(f"-n kube-system get cm {name} -o jsonpath={{.data}}"))
    for name in ("daemonset/kube-proxy", "deployment/coredns"):
        found[name] = json.loads(first.kubectl(f"-n kube-system get {name} -o jsonpath={{.spec}}"))
    for host in cluster.nodes:
        for name in ("config.yaml", "instance-config.yaml"):
            found[f"{host} {name}"] = yaml.safe_load(host.read(f"/var/lib/kubelet/{name}"))
        found[f"{host} flags"] = host.command_line("/usr/local/bin/kubelet")
        found[f"{host} server"] = host.sh("grep server: /etc/kubernetes/kubelet.conf")
        found[f"{host} annotations"] = json.loads(
            first.kubectl(f"get node {host} -o jsonpath={{.metadata.annotations}}")
        )
    return yaml.safe_dump(json.loads(json.dumps(found).replace("\\\\n", "\\n")), width=200).splitlines()


def by_kubeadm(cluster):
    for host in cluster.nodes:
        phase = f"apply v{NEW} --yes" if host is cluster.first else "node"
        host.sh(
            f"install /opt/releases/{NEW}/kubeadm /usr/local/bin; kubeadm upgrade {phase} --ignore-preflight-errors=all"
        )
        host.sh(f"install /opt/releases/{NEW}/kube{{let,ctl}} /usr/local/bin; systemctl restart kubelet")
        cluster.wait_until_healthy()
        eventually(
            lambda: "1.34" in cluster.first.attempt("kubectl --kubeconfig /etc/kubernetes/admin.conf get nodes").stdout,
            "it",
        )
    cluster.wait_until_healthy()


def test_the_result_is_that_of_kubeadm_upgrade(cluster, tmp_path, figure):
    safe, wanted = Safe(tmp_path), upgrades.offer(cluster, NEW)
    with cluster.unchanged(state=True):
        cluster.play("upgrade", "--check", **wanted).fails("needs an archive")
        cluster.play("upgrade", "--check", "--diff", **wanted, **safe.backup).succeeds().says("The way back")
    run = cluster.play("upgrade", **wanted, **safe.backup).succeeds()
    upgrades.assert_runs(cluster, NEW)
    ours = meaning(cluster)
    figure(f"upgrade: {run.seconds:.0f}s")

    cluster.first.kubectl("create configmap after-the-archive")
    cluster.play("rollback").fails("may not read what 1.34.3 has stored")
    cluster.play("rollback", day2_allow_unsafe_flags=["minor-rollback"]).succeeds()
    cluster.play("restore", day2_restore_confirm=True, **safe.restore()).succeeds()
    eventually(lambda: "1.34" not in cluster.first.kubectl("get nodes"), "the nodes' versions")
    upgrades.assert_runs(cluster, OLD)
    assert "after-the-archive" not in cluster.first.kubectl("get configmaps")
    assert f"kube-proxy:v{OLD}" in cluster.first.kubectl("-n kube-system get daemonset kube-proxy -o wide")

    lifecycle.up("twin")
    upgrades.offer(cluster, NEW)
    by_kubeadm(cluster)
    differences = [line for line in difflib.unified_diff(meaning(cluster), ours, n=0) if line[1] not in "+-@"]
    figure("\n".join(differences))
    # We leave the annotation that an older kubeadm needs, and the kubelet's server as it is.
    assert all("cri-socket" in line or "server: " in line for line in differences)
