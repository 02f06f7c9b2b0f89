"""Who may still hold an old token, and when a workload has been restarted."""

from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import workloads
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.holders import flat_since

SINCE, BEFORE = "2030-06-01T12:00:00Z", "2030-06-01T11:59:59Z"


@pytest.mark.parametrize(
    ("process", "stale", "since"),
    [
        pytest.param("same", 4, 100, id="flat"),
        pytest.param("same", 5, 300, id="risen"),
        pytest.param("new", 0, 200, id="a new process has seen none"),
        pytest.param("new", 4, 300, id="a new process has seen as many"),
    ],
)
def test_the_quiet_hour_starts_anew_unless_the_counter_is_known_to_be_flat(process, stale, since):
    earlier = {"process": "same", "stale": 4, "flat_since": 100}
    assert flat_since(earlier, {"process": process, "stale": stale}, started=200.5, now=300) == since


ROLLED = {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}
SPREAD = {"observedGeneration": 2, "desiredNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 3}


@pytest.mark.parametrize(
    ("kind", "replicas", "status", "has_rolled"),
    [
        ("Deployment", 2, ROLLED, True),
        ("Deployment", 2, {**ROLLED, "observedGeneration": 1}, False),
        ("Deployment", 2, {**ROLLED, "updatedReplicas": 1}, False),
        ("Deployment", 2, {**ROLLED, "replicas": 3}, False),
        ("Deployment", 0, {"observedGeneration": 2}, True),
        ("StatefulSet", 2, {**ROLLED, "availableReplicas": 1}, False),
        ("StatefulSet", 2, {}, False),
        ("DaemonSet", None, SPREAD, True),
        ("DaemonSet", None, {**SPREAD, "updatedNumberScheduled": 2}, False),
        ("DaemonSet", None, {**SPREAD, "numberAvailable": 2}, False),
    ],
)
def test_a_workload_has_rolled_when_only_new_pods_run(kind, replicas, status, has_rolled):
    workload = {"kind": kind, "metadata": {"generation": 2}, "spec": {"replicas": replicas}, "status": status}
    assert workloads.has_rolled(workload) is has_rolled


def owned_by(kind, version="apps/v1"):
    owners = [{"controller": True, "apiVersion": version, "kind": kind, "name": "app"}] if kind else []
    return {"metadata": {"namespace": "a", "name": "pod", "ownerReferences": owners}}


def pod(*owner, started=BEFORE, volume="serviceAccountToken"):
    status = {"containerStatuses": [{"state": {"running": {"startedAt": each}}} for each in (SINCE, started)]}
    return {**owned_by(*owner), "spec": {"volumes": [{"projected": {"sources": [{volume: {}}]}}]}, "status": status}


@pytest.mark.parametrize(
    ("found", "spec", "outcome"),
    [
        (pod("ReplicaSet"), {}, "Deployment a/app"),
        (pod("DaemonSet"), {}, "DaemonSet a/app"),
        (pod("StatefulSet"), {"updateStrategy": {"rollingUpdate": {"partition": 0}}}, "StatefulSet a/app"),
        (pod("StatefulSet"), {"updateStrategy": {"rollingUpdate": {"partition": 1}}}, "yourself: a/pod"),
        (pod("DaemonSet"), {"updateStrategy": {"type": "OnDelete"}}, "yourself: a/pod"),
        (pod("ReplicaSet"), {"paused": True}, "yourself: a/pod"),
        (pod("StatefulSet", "apps.example.org/v1"), {}, "yourself: a/pod"),
        (pod(""), {}, "yourself: a/pod"),
        (pod("DaemonSet", started=SINCE), {}, None),
        (pod("DaemonSet", volume="downwardAPI"), {}, None),
    ],
)
def test_an_old_pod_is_restarted_through_its_owner_or_named(found, spec, outcome):
    def get(path):
        return owned_by("Deployment") if "/replicasets/" in path else {"spec": {"template": {}, **spec}}

    result = workloads.restart(SimpleNamespace(pages=lambda path: [found], get=get), SINCE, 1, check_mode=True)
    said = list(filter(None, [result["msg"], *result["warnings"]]))
    assert [each.endswith(outcome) for each in said] == [True] * bool(outcome)
    assert result["changed"] is bool(result["msg"])
