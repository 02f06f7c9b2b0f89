"""The kubelet's file as others write it, an undo among other changes, and kubelet-config."""

import json

import yaml
from cluster import kubelets
from cluster.archives import Safe
from cluster.hosts import MANIFESTS

THREE_ROLES = """
- hosts: kube_control_plane
  become: true
  gather_facts: false
  roles: [day2.kubeadm.renew, day2.kubeadm.control_plane, day2.kubeadm.kubelet]
"""


def put_shared(cluster, config):
    cluster.first.put("/root/patch.json", json.dumps({"data": {"kubelet": yaml.safe_dump(config)}}))
    cluster.first.kubectl("-n kube-system patch cm kubelet-config --patch-file /root/patch.json")


def test_kubeadms_own_configuration_changes_no_kubelet(cluster):
    worker, pasted = cluster.workers[0], kubelets.shared(cluster)
    assert pasted["logging"]["options"] and pasted["logging"]["flushFrequency"] == 0
    config, limit = worker.read(kubelets.CONFIG), ("--limit", worker.name)
    pasted = {**yaml.safe_load(config), "containerRuntimeEndpoint": ""}
    with cluster.counting_starts() as started:
        cluster.play("kubelet", *limit, day2_kubelet_config=pasted).succeeds()
    assert started == {} and worker.read(kubelets.CONFIG) == config
    cluster.play("kubelet", "--check", *limit, day2_kubelet_config=kubelets.configz(cluster, worker)).succeeds()


def test_a_repeated_key_is_read_as_the_kubelet_reads_it(cluster):
    worker = cluster.workers[0]
    worker.put(kubelets.CONFIG, f"{worker.read(kubelets.CONFIG).rstrip()}\neventBurst: 71\neventBurst: 72\n")
    worker.sh("systemctl restart kubelet; until curl -sf localhost:10248/healthz; do sleep 0.2; done")
    assert kubelets.configz(cluster, worker)["eventBurst"] == 72
    run = cluster.play("kubelet", "--diff", "--limit", worker.name, day2_kubelet_config={"eventBurst": 73})
    run.succeeds().says("-eventBurst=72", "+eventBurst=73")
    assert kubelets.configz(cluster, worker)["eventBurst"] == 73 and "eventBurst" not in kubelets.shared(cluster)


def test_kubelet_config_follows_the_nodes(cluster, tmp_path):
    """The worker has its value from the test before, so no run sees all nodes. The roll is left to the handler."""
    wanted = {"day2_kubelet_config": {"eventBurst": 73}}
    before = kubelets.shared(cluster)
    cluster.play("kubelet", "--limit", "kube_control_plane", **wanted, day2_defer_restart=True).succeeds()
    today = kubelets.shared(cluster)
    assert today == {**before, "eventBurst": 73}

    put_shared(cluster, {**before, "maxOpenFiles": 5})
    safe = Safe(tmp_path)
    cluster.play("backup", **safe.backup).succeeds()
    put_shared(cluster, today)
    cluster.play("restore", day2_restore_confirm=True, **safe.restore()).succeeds()
    assert kubelets.shared(cluster) == today


def test_a_failed_proof_undoes_only_the_kubelets_change(cluster):
    first = cluster.first
    config, admin = first.read(kubelets.CONFIG), first.read("/etc/kubernetes/admin.conf")
    run = cluster.play(
        THREE_ROLES,
        *("--limit", first.name),
        day2_force_renew=True,
        day2_cert_names=["admin.conf"],
        day2_scheduler_extra_args={"v": "3"},
        day2_kubelet_config={"fromTheFuture": 1},
        day2_allow_unsafe_flags=["fromTheFuture"],
    )
    run.fails("The kubelet's change was rolled back on cp1", "keeps 3 files", "has had 2 files put back (config.yaml")
    run.says("(admin.conf, config, kube-scheduler.yaml)")
    assert first.read(kubelets.CONFIG) == config and first.read("/etc/kubernetes/admin.conf") != admin
    assert "--v=3" in first.read(f"{MANIFESTS}/kube-scheduler.yaml") and "--v=3" in first.command_line("kube-scheduler")
