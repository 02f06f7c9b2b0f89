"""What Kubespray would write, and what it would undo."""

import yaml
from cluster import kubelets
from cluster.hosts import eventually

THEIRS = "/etc/kubernetes/kubelet-config.yaml"
FOLDER = "/etc/kubernetes/audit-policy"


def test_kubesprays_variables_turn_on_auditing_on_request(cluster):
    theirs = {"kubernetes_audit": True, "audit_log_maxage": 7}
    with cluster.unchanged():
        cluster.play("control_plane", **theirs).succeeds().says("set day2_kubespray_audit")
    wanted = {**theirs, "kubernetes_audit_webhook": True, "audit_webhook_server_url": "http://127.0.0.1:9"}
    cluster.play("control_plane", **wanted, day2_kubespray_audit=True).succeeds()
    for host in cluster.control_plane:
        assert {
            f"--audit-policy-file={FOLDER}/apiserver-audit-policy.yaml",
            f"--audit-webhook-config-file={FOLDER}/apiserver-audit-webhook-config.yaml",
            "--audit-log-path=/var/log/audit/kube-apiserver-audit.log",
            "--audit-log-maxage=7",
        } <= set(host.command_line("kube-apiserver"))
        assert host.sh(f"stat -c %a {FOLDER}/*").split() == ["640", "640"]
        log = "/var/log/kubernetes/audit/kube-apiserver-audit.log"
        eventually(lambda host=host, log=log: host.works(f"grep -q RequestResponse {log}"), "an audit line", 20)
    cluster.assert_nothing_to_do("control_plane", **wanted, day2_kubespray_audit=True)


def test_the_kubelets_real_file_is_changed(cluster):
    worker = cluster.workers[0]
    worker.sh(
        f"cp {kubelets.CONFIG} {THEIRS}; sed -i 's|{kubelets.CONFIG}|{THEIRS} --registry-qps=7|'"
        " /etc/systemd/system/kubelet.service; systemctl daemon-reload; systemctl restart kubelet; sleep 3"
    )
    unused, limit = worker.read(kubelets.CONFIG), ("--limit", worker.name)
    cluster.play("kubelet", *limit, day2_kubelet_config={"registryPullQPS": 9}).fails("--registry-qps wins")
    wanted = {"maxPods": 70, "serializeImagePulls": False}
    run = cluster.play("kubelet", *limit, day2_kubelet_config=wanted).succeeds()
    run.says("kubelet_max_pods: 70 kubelet_config_extra_args: serializeImagePulls: false")
    assert kubelets.configz(cluster, worker)["maxPods"] == yaml.safe_load(worker.read(THEIRS))["maxPods"] == 70
    assert worker.read(kubelets.CONFIG) == unused and not worker.works("test -e /etc/kubernetes/patches")
