"""A restore that fails in its last checks, and one that has to do without two of three hosts."""

import json

import yaml
from cluster import members
from cluster.hosts import eventually

WEBHOOK = {
    "apiVersion": "admissionregistration.k8s.io/v1",
    "kind": "ValidatingWebhookConfiguration",
    "metadata": {"name": "gone"},
    "webhooks": [
        {
            "name": "gone.example.org",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "default", "name": "gone"}},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "default"}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        }
    ],
}
PROGRAMS = "$(readlink -f $(command -v ctr etcdutl etcdctl))"


def has_kept(host):
    return bool(host.kubectl("get configmap kept --ignore-not-found -o name"))


def switch_off(host):
    members.stop(host)
    host.sh("pkill -9 -x kube-apiserver || true")


def test_after_failed_checks_a_rerun_says_that_it_restores_nothing(cluster, safe):
    first = cluster.first
    first.kubectl("create configmap kept")
    first.put("/root/webhook.json", json.dumps(WEBHOOK))
    first.kubectl("create -f /root/webhook.json")
    cluster.play("backup", **safe.backup).succeeds()
    wanted = {"day2_restore_confirm": True, **safe.restore()}
    cluster.play("restore", day2_restart_timeout="60s", **wanted).fails("admit-pods", "only finishes the checks")
    first.kubectl("delete configmap/kept validatingwebhookconfiguration/gone")
    made = members.status(first)["header"]["cluster_id"]
    run = cluster.play("restore", **wanted).succeeds()
    run.says("restored already, at 20", "not repeated", "day2_force_restore", "no data was changed")
    assert "restored, and" not in run.text
    assert not has_kept(first) and members.status(first)["header"]["cluster_id"] == made


def test_members_that_are_left_out_are_confirmed_named_and_brought_back(cluster, safe, tmp_path):
    *lost, last = cluster.control_plane
    last.kubectl("create configmap kept")
    cluster.play("backup", **safe.backup).succeeds()
    last.kubectl("delete configmap kept")
    inventory = yaml.safe_load((cluster.inventory / "hosts.yml").read_text())
    for group in inventory["all"]["children"].values():
        group["hosts"] = {name: each for name, each in group["hosts"].items() if name not in map(str, lost)}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))
    smaller, names = cluster.with_inventory(tmp_path / "hosts.yml"), [host.name for host in lost]
    cluster.each(switch_off, cluster.control_plane)
    smaller.play("restore", **safe.restore()).fails(f"day2_restore_leave_out={','.join(names)}", "switched on")
    # As under CRI-O: no container runs, nothing can mount its image, and the host has no program of its own.
    paths = last.sh(f"echo {PROGRAMS}")
    last.sh(f"chmod -x {paths}")
    try:
        smaller.play("restore", day2_restore_leave_out=names, **safe.restore()).succeeds()
    finally:
        last.sh(f"chmod +x {paths}")
    assert has_kept(last) and len(members.ids(last)) == 1

    cluster.each(members.start, lost)
    eventually(lambda: all(host.works(host.etcdctl("endpoint health")) for host in lost), "the second cluster")
    smaller.play("check", day2_fail_on=["unhealthy"]).fails("etcd is split into two clusters", *names)
    cluster.play("check", day2_fail_on=["unhealthy"]).fails(f"other data runs on {', '.join(names)}")

    cluster.each(switch_off, lost)
    for name in names:
        cluster.play("replace_member", day2_member=name).succeeds()
    cluster.wait_until_healthy()
    assert len(members.ids(last)) == 3 and all(map(has_kept, cluster.control_plane))
    cluster.wait_until_nodes_are_ready()
    cluster.play("check", day2_fail_on=["unhealthy"]).succeeds()
