"""Each fault is named on its host, and check changes nothing."""

import json

import pytest
from cluster.hosts import MANIFESTS, PKI, eventually
from cluster.reports import about


def with_flag(cluster, host, pod, flag):
    path = f"{MANIFESTS}/{pod}.yaml"
    return cluster.replaced(host, path, f"sed 's|^    - {pod}$|&\\n    - {flag}|' {path} > /root/m; mv /root/m {path}")


@pytest.mark.parametrize("limit", [[], ["--limit", "cp2"]])
def test_a_healthy_cluster_has_no_findings(check, limit):
    run = check(*limit, day2_fail_on=["unhealthy", "drift"]).succeeds().says("etcd: 3 members, led by cp")
    assert run.findings == []


def test_what_differs_between_hosts(cluster, check, tmp_path):
    _, second, third = cluster.control_plane
    second.put("/root/node.json", json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "stray"}}))
    second.kubectl("create -f /root/node.json")
    another = f"openssl req -x509 -newkey ed25519 -noenc -keyout /dev/null -subj /CN=another >> {PKI}/ca.crt"
    with (
        cluster.replaced(third, f"{PKI}/sa.key", f"openssl genrsa -out {PKI}/sa.key 2048"),
        cluster.replaced(second, f"{PKI}/ca.crt", another),
    ):
        run = check().succeeds()
        assert about(run, "sa.key differs") == ("drift", ["cp3"])
        assert about(run, "ca.crt differs") == ("drift", ["cp2"])
        assert about(run, "--cluster-signing-cert-file", "next start") == ("unhealthy", ["cp2"])
        assert about(run, "nodes that the inventory lacks: stray.")[0] == "drift"
        assert about(run, "node stray is NotReady")[0] == "unhealthy"
        assert len(run.findings) == 5
        assert (
            'day2_findings{host="cp3",kind="drift",cluster_name="kubernetes"} 1'
            in (tmp_path / "report.prom").read_text()
        )
        assert "sa.key differs" in (tmp_path / "report.html").read_text() and "sa.key differs" in run.text
        run = check(day2_fail_on=["unhealthy"]).fails("holds 2 certificates")
        assert "fatal: [cp2]" in run.text and "fatal: [cp3]" not in run.text
    second.kubectl("delete node stray")


def test_an_edited_kubelet_configuration_is_pending(cluster):
    worker = cluster.workers[0]
    worker.sh("echo 'maxPods: 50' >> /var/lib/kubelet/config.yaml")
    assert "config.yaml" in cluster.report()[worker.name]["restart_reasons"]["kubelet"]
    cluster.play("renew", "--limit", worker.name).succeeds()
    assert '"maxPods":50' in cluster.first.kubectl(f"get --raw /api/v1/nodes/{worker.name}/proxy/configz")


def test_a_crashing_scheduler_and_a_nospace_alarm(cluster, check):
    _, second, third = cluster.control_plane
    member = json.loads(third.sh(third.etcdctl("endpoint status -w json")))[0]["Status"]["header"]["member_id"]
    with with_flag(cluster, second, "kube-scheduler", "--no-such-flag=1"):
        eventually(lambda: second.works("grep -rq 'unknown flag' /var/log/pods/*scheduler*"), "the crash")
        third.sh(
            f"curl -sfk --cert {PKI}/etcd/peer.crt --key {PKI}/etcd/peer.key https://localhost:2379/v3/maintenance/alarm"
            f""" -d '{{"action": "ACTIVATE", "alarm": "NOSPACE", "memberID": "{member}"}}'"""
        )
        try:
            run = check().succeeds()
        finally:
            third.sh(third.etcdctl("alarm disarm"))
    assert about(run, "kube-scheduler is down", "unknown flag: --no-such-flag") == ("unhealthy", ["cp2"])
    assert about(run, "alarm NOSPACE", "day2.kubeadm.defrag") == ("unhealthy", ["cp3"])
    assert about(run, "differs between hosts in --no-such-flag (unset on cp1, cp3 against 1 on cp2)")[1] == ["cp2"]
    assert about(run, "kubeadm-config differ in --no-such-flag") == ("drift", ["cp2"])
    second.sh("systemctl restart kubelet")
    cluster.wait_until_healthy()


def test_a_member_that_has_lost_its_data(cluster, check):
    host = cluster.control_plane[-1]
    # A new leader would send it a snapshot. One that remembers it as being up to date makes it panic.
    first = json.loads(cluster.first.sh(cluster.first.etcdctl("endpoint status -w json")))[0]["Status"]["header"]
    cluster.each(lambda each: each.attempt(each.etcdctl(f"move-leader {first['member_id']:x}")), cluster.etcd[1:])
    host.sh("mv /var/lib/etcd/member /root/member; kill -9 $(pgrep -ox etcd)")
    eventually(lambda: host.works("""grep -rqE '"level":"(fatal|panic)"' /var/log/pods/*etcd*"""), "the crash", 60)
    assert about(check().succeeds(), "etcd member cp3 is down", "tocommit", "replace_member") == ("unhealthy", ["cp3"])
    assert about(check("--limit", "cp1"), "etcd member cp3 is lost to cp1")[0] == "unhealthy"
    run = cluster.play("recover").fails("on cp3", "panic: tocommit")
    assert "kube-apiserver on cp3 did not come up" not in run.text


def test_a_blank_control_plane_host(cluster, check, tmp_path):
    host = cluster.control_plane[-1]
    host.sh(
        "systemctl stop kubelet; ctr -n k8s.io tasks list -q | xargs -rn1 ctr -n k8s.io tasks kill -s KILL || true;"
        " mv /etc/kubernetes /root/kubernetes; mv /var/lib/kubelet/pki /root/kubelet-pki;"
        " mv /var/lib/kubelet/kubeadm-flags.env /root"
    )
    try:
        run = check().succeeds().says("etcd: 3 members, 1 down (cp3)", "Attention: cluster kubernetes has 1 finding")
    finally:
        host.sh(
            "mv -T /root/kubernetes /etc/kubernetes; mv /root/kubelet-pki /var/lib/kubelet/pki;"
            " mv /root/kubeadm-flags.env /var/lib/kubelet"
        )
    assert about(run, "is blank", "day2.kubeadm.join") == ("unhealthy", ["cp3"])
    page = (tmp_path / "report.html").read_text()
    assert "replace_member" not in run.text + page and "Nothing is due" not in page
    assert page.index("is blank") < page.index("To do") < page.index("This host is blank", page.index("To do"))


@pytest.mark.slow
def test_with_the_api_down(cluster, check):
    for host in cluster.control_plane:
        host.attempt("systemctl stop kubelet; kill -9 $(pgrep -o kube-apiserver)")
    run = check().succeeds()
    down = {host for each in run.findings if "kube-apiserver is down" in each["message"] for host in each["hosts"]}
    assert down == {"cp1", "cp2", "cp3"}
