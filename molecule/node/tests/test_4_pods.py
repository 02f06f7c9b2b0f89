"""A node is asked whether its pods would survive a change. Where that is overridden, the proof sees them die."""

import contextlib
import json

import pytest
from cluster import kubelets
from cluster.hosts import eventually


def play(cluster, *arguments, more=None, **config):
    limit = ("--limit", cluster.workers[0].name)
    return cluster.play("kubelet", *limit, *arguments, day2_kubelet_config=config, **(more or {}))


def all_but_500m(cluster):
    cores = cluster.first.kubectl(f"get node {cluster.workers[0]} -o jsonpath={{.status.capacity.cpu}}")
    return {"cpu": f"{int(cores) * 1000 - 500}m"}


def hungry_pods(cluster):
    found = json.loads(cluster.first.kubectl("get pods -l hungry -o json"))["items"]
    return {pod["metadata"]["uid"]: pod["status"].get("reason") or pod["status"]["phase"] for pod in found}


@contextlib.contextmanager
def asking_for_600m(cluster, kind):
    """Run two bare pods on the worker, or one of a DaemonSet, whose controller deletes it as soon as it has failed."""
    first, labels = cluster.first, {"hungry": "yes"}
    spec = json.loads(first.kubectl("get deployment workload -o json"))["spec"]["template"]["spec"]
    spec["containers"][0].update(command=["/usr/bin/sleep", "1d"], resources={"requests": {"cpu": "600m"}})
    spec["nodeSelector"] = {"kubernetes.io/hostname": cluster.workers[0].name}
    daemons = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}}
    names, version, body = (("one", "two"), "v1", spec) if kind == "Pod" else (("one",), "apps/v1", daemons)
    for name in names:
        head = {"apiVersion": version, "kind": kind, "metadata": {"name": f"hungry-{name}", "labels": labels}}
        first.put("/root/hungry.json", json.dumps({**head, "spec": body}))
        first.kubectl("create -f /root/hungry.json")
    try:
        eventually(lambda: list(hungry_pods(cluster).values()) == ["Running"] * len(names), "the pods to run", 90)
        yield hungry_pods(cluster)
    finally:
        first.kubectl("delete daemonsets,pods -l hungry")


def test_a_change_that_would_end_pods_is_refused(cluster, tmp_path):
    hook = tmp_path / "silence.yml"
    hook.write_text(json.dumps([{"ansible.builtin.debug": {"msg": "silencing an alert"}}]))
    more, reserved = {"day2_before_turn": str(hook)}, all_but_500m(cluster)
    signals = {"imagefs.available": "99%", "nodefs.inodesFree": "100Gi", "pid.available": "99.999%"}
    with asking_for_600m(cluster, "Pod") as running, cluster.unchanged():
        play(cluster, kubeReserved=reserved, podsPerCore=1).fails(
            "its pods request 1200m of cpu, and only 500m would be left", "with that podsPerCore"
        )
        play(cluster, "--check", evictionHard=signals).fails(
            *(f"evictionHard/{name} is {value}, and only" for name, value in signals.items())
        )
        play(cluster, more=more, cpuManagerPolicy="static", reservedSystemCPUs=0).fails(
            "silencing an alert", "would lose default/hungry-one"
        )
        assert hungry_pods(cluster) == running


@pytest.mark.parametrize("kind", ["Pod", "DaemonSet"])
def test_pods_that_die_fail_the_proof(cluster, kind):
    worker = cluster.workers[0]
    config = worker.read(kubelets.CONFIG)
    with asking_for_600m(cluster, kind) as running:
        run = play(cluster, more={"day2_allow_unsafe_flags": ["kubeReserved"]}, kubeReserved=all_but_500m(cluster))
        run.fails("it has ended the pod default/hungry-", "(OutOfcpu)", "rolled back")
        # The undo begins at the first death, and may come in time for the other pod.
        assert {hungry_pods(cluster).get(uid, "gone") for uid in running} & {"OutOfcpu", "gone"}
    assert worker.read(kubelets.CONFIG) == config and "kubeReserved" not in kubelets.configz(cluster, worker)


def test_a_pod_that_someone_deletes_meanwhile_does_not_fail_the_proof(cluster):
    worker = cluster.workers[0]
    with asking_for_600m(cluster, "Pod"):
        run = play(cluster, registryBurst=11)
        eventually(lambda: "registryBurst: 11" in worker.read(kubelets.CONFIG), "the turn", 90)
        cluster.first.kubectl("delete pod hungry-one --now")
        cluster.first.kubectl("delete pod hungry-two --force --grace-period 0")
        run.succeeds()
    assert kubelets.configz(cluster, worker)["registryBurst"] == 11
