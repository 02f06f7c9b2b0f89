"""A setting reaches /configz, and no pod notices."""

import yaml
from cluster import kubelets, traffic, vault
from cluster.flags import NO_TRIAL
from cluster.hosts import eventually

RECONCILE = """
- import_playbook: day2.kubeadm.reconcile
- hosts: kube_control_plane:kube_node
  gather_facts: false
  tasks:
    - assert: {that: "day2_restarted == ['kubelet']"}
"""


def play(cluster, *arguments, more=None, **config):
    return cluster.play("kubelet", *arguments, day2_kubelet_config=config, **(more or {}))


def pods(cluster):
    return [line for line in traffic.workload(cluster) if " True " not in line]


def test_what_cannot_work_is_refused(cluster):
    with cluster.unchanged():
        play(cluster, maxpods=50).fails("Write maxPods")
        play(cluster, maxPods="many").fails("Set it to a whole number")
        play(cluster, maxPods=1).fails("would end those beyond 1")
        play(cluster, evictionHard={"memory.available": "99%"}).fails("would evict pods at once")
        play(cluster, protectKernelDefaults=True).fails("after a reboot it would not start")


def test_a_setting_reaches_every_node_and_goes_back(cluster, figure):
    with cluster.unchanged(state=True):
        play(cluster, "--check", "--diff", maxPods=60).succeeds().says("+maxPods=60", "would restart kubelet")
    before = pods(cluster)
    with cluster.counting_starts() as started:
        run = play(cluster, maxPods=60, syncFrequency="90s").succeeds()
    figure(f"four kubelets took {run.seconds:.0f}s")
    assert started == {node.name: {"kubelet": 1} for node in cluster.nodes} and pods(cluster) == before
    assert kubelets.running(cluster, "maxPods") == [60] * 4 and kubelets.shared(cluster)["maxPods"] == 60
    cluster.workers[0].sh("kubeadm upgrade node phase kubelet-config")
    cluster.forget_back_off()
    assert kubelets.running(cluster, "maxPods") == [60] * 4
    cluster.assert_nothing_to_do("reconcile", day2_kubelet_config={"maxPods": "60", "syncFrequency": "1m30s"})
    cluster.play(RECONCILE, day2_kubelet_config={"maxPods": None}).succeeds()
    assert kubelets.running(cluster, "maxPods") == [110] * 4 and "maxPods" not in kubelets.shared(cluster)
    cluster.assert_nothing_to_do("kubelet", day2_kubelet_config={"maxPods": None})
    cluster.play("rollback").succeeds()
    assert kubelets.running(cluster, "maxPods") == [60] * 4 and kubelets.shared(cluster)["maxPods"] == 60
    assert pods(cluster) == before


def test_a_fatal_setting_stops_at_the_first_node(cluster):
    before, first = pods(cluster), cluster.first
    config = first.read(kubelets.CONFIG)
    with cluster.counting_starts() as started:
        play(cluster, more=NO_TRIAL, featureGates={"NoSuchGate": True}).fails(
            "NoSuchGate", "rolled back", "healthy again"
        )
    assert set(started) == {"cp1"} and first.read(kubelets.CONFIG) == config and pods(cluster) == before
    cluster.assert_leases_are_renewed()
    first.kubectl("wait --for condition=Ready nodes --all")


def test_a_setting_that_the_kubelet_ignores_is_undone(cluster):
    worker = cluster.workers[0]
    config, more = worker.read(kubelets.CONFIG), {"day2_allow_unsafe_flags": ["fromTheFuture"]}
    play(cluster, "--limit", worker.name, more=more, fromTheFuture=1).fails("unknown to it", "rolled back on w1")
    assert worker.read(kubelets.CONFIG) == config


def test_a_vaulted_value_is_applied_and_undone_unseen(cluster, tmp_path):
    """The rollback has no vault. What it records must be the old value, and not that value's mask."""
    field, secret, loud = "httpCheckFrequency", "13m57s", ("-vvvv", "--diff")
    (tmp_path / "own.yml").write_text(f"day2_kubelet_config:\n  {field}: {vault.inline(secret)}")
    before, vaulted = kubelets.shared(cluster), (vault.password_option(tmp_path), "-e", f"@{tmp_path}/own.yml")
    cluster.play("kubelet", *loud, *vaulted).succeeds().hides(secret)
    assert {*kubelets.running(cluster, field), kubelets.shared(cluster)[field]} == {secret}
    cluster.play("rollback", *loud).succeeds().hides(secret)
    assert secret not in kubelets.running(cluster, field) and kubelets.shared(cluster) == before


def test_one_eviction_signal_keeps_the_others_and_survives_an_upgrade(cluster):
    worker = cluster.workers[0]
    for drops_all in (False, True):
        if drops_all:
            config = yaml.safe_load(worker.read(kubelets.CONFIG))
            worker.put(kubelets.CONFIG, yaml.safe_dump({**config, "evictionHard": None}))
            worker.sh("systemctl restart kubelet; until curl -sf localhost:10248/healthz; do sleep 0.2; done")
        before = kubelets.configz(cluster, worker)["evictionHard"]
        run = play(cluster, "--limit", worker.name, evictionHard={"memory.available": "150Mi"}).succeeds()
        assert len(before) >= 3
        assert kubelets.configz(cluster, worker)["evictionHard"] == {**before, "memory.available": "150Mi"}
    run.says("--patches /etc/kubernetes/patches")
    worker.sh("kubeadm upgrade node phase kubelet-config --patches /etc/kubernetes/patches")
    assert yaml.safe_load(worker.read(kubelets.CONFIG))["evictionHard"] == {**before, "memory.available": "150Mi"}


def test_with_a_drain_a_policy_changes_and_goes_back(cluster, tmp_path):
    worker, more = cluster.workers[0], kubelets.draining_hooks(cluster, tmp_path)
    play(cluster, "--limit", worker.name, more=more, cpuManagerPolicy="static", reservedSystemCPUs=0).succeeds()
    assert kubelets.configz(cluster, worker)["cpuManagerPolicy"] == "static"
    cluster.play("rollback", "--limit", worker.name, **more).succeeds()
    eventually(lambda: '"policyName":"none"' in worker.read("/var/lib/kubelet/cpu_manager_state"), "the old policy", 20)
