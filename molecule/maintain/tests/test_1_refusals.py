"""What cannot finish is refused before the first cordon."""

import contextlib
import json

import pytest
from cluster.hosts import eventually
from cluster.maintenance import ALWAYS, budget, cordoned, rebooting, task_file


@contextlib.contextmanager
def untouched(cluster):
    with cluster.unchanged(), rebooting(cluster) as rebooted:
        yield
    assert not rebooted and cordoned(cluster.first) == []
    assert "NodeNotSchedulable" not in cluster.first.kubectl("get events")


def test_with_no_tasks_and_no_reboot_due_nothing_is_drained(cluster):
    with untouched(cluster):
        cluster.assert_nothing_to_do("maintain")


def test_a_preview_says_which_pods_move(cluster, tmp_path):
    pods = cluster.first.kubectl("get pods -l app=workload -o jsonpath={..metadata.name}").split()
    tasks, plan = task_file(tmp_path, "touch /etc/kubernetes/patched"), tmp_path / "plan.json"
    with untouched(cluster):
        run = cluster.play("maintain", "--check", day2_plan_file=str(plan), **tasks, **ALWAYS).succeeds()
    run.says("late, since its etcd leads", "move default/workload-")
    turns = json.loads(plan.read_text())["turns"]
    assert [each["host"] for each in turns][3:] == ["w1", "w2"] and "API will be away" not in run.text
    assert sorted(pod for each in turns for pod in each["drain"]["moves"]) == [f"default/{pod}" for pod in pods]


@pytest.mark.parametrize("mode", [["--check"], []], ids=["preview", "real"])
def test_a_budget_that_allows_nothing_is_named(cluster, mode):
    with budget(cluster, "--min-available 2"), untouched(cluster):
        cluster.play("maintain", *mode, **ALWAYS).fails("The budget default/workload can never allow an eviction")


def test_losing_a_pod_needs_the_operators_word(cluster):
    spec = json.loads(cluster.first.kubectl("get deployment workload -o json"))["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}, "spec": {**spec, "nodeName": "w2"}}
    cluster.first.put("/root/bare.json", json.dumps(pod))
    cluster.first.kubectl("create -f /root/bare.json")
    cluster.first.kubectl("wait --for condition=Ready pod/bare")
    try:
        with untouched(cluster):
            cluster.play("maintain", **ALWAYS).fails("It would lose default/bare", "day2_drain_may_lose")
            run = cluster.play("maintain", "--check", day2_drain_may_lose="default/b*", **ALWAYS)
            run.succeeds().says("lose default/bare (no controller makes it again)")
    finally:
        cluster.first.kubectl("delete pod bare")


BROKEN = {
    "a disabled kubelet": ("w2", "systemctl disable kubelet", "systemctl enable kubelet", "nothing starts kubelet"),
    "a missing disk": (
        "w1",
        "echo 'UUID=0f3c0000-0000-4000-8000-000000000000 /data ext4 defaults 0 2' >> /etc/fstab",
        "sed -i /data/d /etc/fstab",
        "mounts /data from UUID=0f3c",
    ),
    "the runtime's file": (
        "w1",
        "echo '[oops' >> /etc/containerd/config.toml",
        "sed -i /oops/d /etc/containerd/config.toml",
        "containerd refuses its configuration",
    ),
    "a kubelet's flag": (
        "w2",
        """sed -i 's/="/&--network-plugin=cni /' /var/lib/kubelet/kubeadm-flags.env""",
        "sed -i 's/--network-plugin=cni //' /var/lib/kubelet/kubeadm-flags.env",
        "unknown flag: --network-plugin",
    ),
    "a missing key": (
        "cp3",
        "mv /etc/kubernetes/pki/etcd/peer.key /root",
        "mv /root/peer.key /etc/kubernetes/pki/etcd",
        "etcd-peer",
    ),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_host_that_would_not_come_back_is_refused(cluster, name):
    host, spoil, mend, words = BROKEN[name]
    cluster.by_name[host].sh(spoil)
    try:
        with untouched(cluster):
            cluster.play("maintain", "--limit", host, **ALWAYS).fails(f"{host} would not come back", words)
    finally:
        cluster.by_name[host].sh(mend)


def test_kureds_lock_keeps_maintenance_and_rolls_away(cluster):
    daemons = json.loads(cluster.first.kubectl("-n kube-system get daemonset kube-proxy -o json"))
    daemons["spec"]["template"]["spec"]["nodeSelector"] = {"no": "node"}
    lock = {"weave.works/kured-node-lock": json.dumps({"nodeID": "cp3", "created": "2020-01-01T00:00:00Z", "TTL": 0})}
    daemons["metadata"] = {"name": "kured", "namespace": "kube-system", "annotations": lock}
    cluster.first.put("/root/kured.json", json.dumps(daemons))
    cluster.first.kubectl("create -f /root/kured.json")
    with untouched(cluster):
        cluster.play("maintain", **ALWAYS).fails("kured holds its lock for cp3")
        cluster.play("renew", "--limit", "cp1", day2_force_restart=True).fails("kured holds its lock for cp3")
    # The later tests run with a kured whose lock is free.
    cluster.first.kubectl("-n kube-system annotate daemonset kured weave.works/kured-node-lock-")
    eventually(lambda: "kured-node-lock" not in cluster.first.kubectl("-n kube-system get ds kured -o yaml"), "that")
