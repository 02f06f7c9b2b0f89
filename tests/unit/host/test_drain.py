"""A drain's forecast, its batches, whose cordon is whose, and kured's lock."""

import json
from datetime import timedelta

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.cluster import cordon, kured
from ansible_collections.day2.kubeadm.plugins.module_utils.config import placement, pods
from ansible_collections.day2.kubeadm.plugins.module_utils.config.durations import iso, utc_now
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.drain.forecast import (
    Budget,
    Consent,
    Pod,
    batch,
    forecast,
)


def node(name="w2", ready="True", labels=(), **spec):
    status = {"conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {"name": name, "labels": dict(labels)}, "spec": spec, "status": status}


def pod(name="web-1", owner="ReplicaSet", ready="True", phase="Running", metadata=(), **spec):
    owners = [{"apiVersion": "apps/v1", "kind": owner, "name": "web", "controller": True}] if owner else []
    head = {"namespace": "shop", "name": name, "uid": name, "labels": {"app": "web"}, "ownerReferences": owners}
    status = {"phase": phase, "conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {**head, **dict(metadata)}, "spec": spec, "status": status}


def budget(expected, healthy, demanded, name="web", namespace="shop", **spec):
    status = {"expectedPods": expected, "currentHealthy": healthy, "desiredHealthy": demanded}
    status["disruptionsAllowed"] = max(0, healthy - demanded)
    spec = {"selector": {"matchLabels": {"app": "web"}}, **spec}
    return Budget.of({"metadata": {"namespace": namespace, "name": name}, "spec": spec, "status": status})


def foresee(documents, budgets=(), others=None, ready="True", **consent):
    leaving = [Pod.of(each, budgets) for each in documents if pods.must_leave(each)]
    return forecast(node("w1", ready), leaving, [node()] if others is None else others, Consent(**consent))


TWO = [pod(), pod("web-2")]
SCRATCH = {"volumes": [{"name": "cache", "emptyDir": {}}]}
REFUSED = {
    "one replica": (lambda: foresee([pod()], [budget(1, 1, 1)]), "can never allow"),
    "an empty selector": (lambda: foresee([pod()], [budget(1, 1, 1, selector={})]), "can never allow"),
    "two budgets": (lambda: foresee([pod()], [budget(3, 3, 1), budget(3, 3, 1, "b")]), "both cover shop/web-1"),
    "nowhere to go": (lambda: foresee(TWO, [budget(2, 2, 1)], [node(unschedulable=True)]), "no other node"),
    "a bare pod": (lambda: foresee([pod(owner="")]), "no controller makes it again"),
    "an emptyDir": (lambda: foresee([pod(**SCRATCH)], may_lose=["other/*"]), "the data in its volume cache"),
    "a node that is down": (lambda: foresee([pod()], ready="Unknown"), "is not Ready"),
}
PASSED = {
    "a spare replica": lambda: foresee(TWO, [budget(2, 2, 1)]),
    "another namespace's budget": lambda: foresee([pod()], [budget(1, 1, 1, namespace="other")]),
    "no selector": lambda: foresee([pod()], [budget(0, 0, 1, selector=None)]),
    "a pending pod": lambda: foresee([pod(phase="Pending", ready="False")], [budget(1, 0, 1)]),
    "an unready pod of a met budget": lambda: foresee([pod(ready="False")], [budget(2, 1, 1)]),
    "AlwaysAllow": lambda: foresee([pod(ready="False")], [budget(1, 0, 1, unhealthyPodEvictionPolicy="AlwaysAllow")]),
    "an operator's budget": lambda: foresee([pod()], [budget(1, 1, 1)], wait_for_budgets=["shop/*"]),
    "a terminating bare pod": lambda: foresee([pod(owner="", metadata={"deletionTimestamp": "now"})]),
    "a finished bare pod": lambda: foresee([pod(owner="", phase="Succeeded")]),
    "a DaemonSet's emptyDir": lambda: foresee([pod(owner="DaemonSet", **SCRATCH)], ready="False"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_drain_that_cannot_finish_is_refused(name):
    found, words = REFUSED[name]
    assert words in " ".join(found().refusals)


@pytest.mark.parametrize("name", PASSED)
def test_a_drain_that_can_finish_is_not(name):
    assert (PASSED[name]().refusals, PASSED[name]().delays) == ([], [])


def test_a_budget_that_lacks_a_ready_pod_may_recover():
    found = foresee([pod()], [budget(2, 1, 1)])
    assert not found.refusals and "1 of its 2 are" in found.delays[0]


def test_each_pod_moves_is_stranded_or_is_lost():
    found = foresee([pod(), pod("gpu", nodeSelector={"gpu": "yes"}), pod("tmp", **SCRATCH)], may_lose=["*"])
    assert (found.moves, found.strands, list(found.loses)) == (["shop/web-1"], ["shop/gpu"], ["shop/tmp"])


@pytest.mark.parametrize(
    ("spec", "failed", "is_lost"),
    [
        ({"backoffLimit": 0}, 0, True),
        ({}, 6, True),
        ({}, 5, False),
        ({"backoffLimit": 0, "podFailurePolicy": [1]}, 0, False),
    ],
)
def test_a_job_with_no_retry_left_would_be_lost(spec, failed, is_lost):
    assert bool(Pod.of(pod(owner="Job"), [], {"spec": spec, "status": {"failed": failed}}).loss) is is_lost


def affinity(*terms):
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


def term(key, operator, *values, kind="matchExpressions"):
    return {kind: [{"key": key, "operator": operator, "values": list(values)}]}


TAINTED = node(taints=[{"key": "gpu", "value": "a", "effect": "NoSchedule"}])
ZONED = node(labels={"zone": "a", "cores": "8"})


@pytest.mark.parametrize(
    ("spec", "where", "fits"),
    [
        ({}, TAINTED, False),
        ({"tolerations": [{"operator": "Exists"}]}, TAINTED, True),
        ({"tolerations": [{"key": "gpu", "value": "a"}]}, TAINTED, True),
        ({"tolerations": [{"key": "gpu", "value": "b"}]}, TAINTED, False),
        ({"tolerations": [{"key": "gpu", "operator": "Exists", "effect": "NoExecute"}]}, TAINTED, False),
        ({}, node(taints=[{"key": "a", "effect": "PreferNoSchedule"}]), True),
        ({}, node(ready="False"), False),
        (affinity(term("zone", "In", "b"), term("zone", "Exists")), ZONED, True),
        (affinity(term("zone", "NotIn", "a")), ZONED, False),
        (affinity(term("disk", "NotIn", "a")), ZONED, True),
        (affinity(term("disk", "DoesNotExist")), ZONED, True),
        (affinity(term("cores", "Gt", "4")), ZONED, True),
        (affinity(term("zone", "Lt", "4")), ZONED, False),
        (affinity(term("metadata.name", "In", "w1", kind="matchFields")), ZONED, False),
    ],
)
def test_where_a_pod_may_run(spec, where, fits):
    assert placement.may_run_on(spec, where) is fits


@pytest.mark.parametrize(
    ("budgets", "available", "together"),
    [([], 4, 3), ([], 3, 2), ([], 1, 1), ([budget(9, 9, 8)], 9, 1), ([budget(9, 9, 7)], 9, 2)],
)
def test_nodes_go_together_as_far_as_their_budgets_and_workloads_allow(budgets, available, together):
    candidates = {name: [Pod.of(pod(name), budgets)] for name in ("w1", "w2", "w3")}
    chosen = batch({**candidates, "empty": []}, {candidates["w1"][0].workload: available})
    assert chosen == [*list(candidates)[:together], "empty"]


class OneObject:
    """An API with a single object."""

    def __init__(self, document):
        self.document = document

    def pages(self, *_):
        return [self.document]

    def update(self, path, edit):
        return edit(self.document)


@pytest.mark.parametrize(("manager", "is_lifted"), [("day2.kubeadm", True), ("kubectl", False)])
def test_only_our_own_cordon_is_lifted(manager, is_lifted):
    """With kubectl as the manager, someone has uncordoned the node after us, and cordoned it again."""
    api = OneObject(node())
    cordon.place(api, "w2", cordon.Cordon("maintain", "run", "w2"))
    api.document["metadata"]["managedFields"] = [{"manager": manager, "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}]
    assert cordon.lift(api, "w2") is is_lifted and ("unschedulable" in api.document["spec"]) is not is_lifted


@pytest.mark.parametrize("was_cordoned", [False, True])
def test_a_node_whose_fields_are_not_tracked_goes_back_to_how_it_was(was_cordoned):
    api = OneObject(node(unschedulable=was_cordoned))
    for run in ("one", "two"):
        cordon.place(api, "w2", cordon.Cordon("maintain", run, "w2"))
    assert cordon.lift(api, "w2") is not was_cordoned


def test_a_resumed_drain_keeps_what_the_first_one_saw():
    api = OneObject(node())
    cordon.place(api, "w2", cordon.Cordon("maintain", "one", "w2", "old", {"web": 3}))
    cordon.place(api, "w2", cordon.Cordon("maintain", "two", "w2", "new", {"web": 2, "db": 1}))
    assert cordon.of(api.document) == cordon.Cordon("maintain", "two", "w2", "old", {"web": 3, "db": 1})


LOCK, HOUR = "weave.works/kured-node-lock", 3600 * 10**9
RECENT, OLD = (iso(utc_now() - timedelta(hours=hours)).replace("Z", ".123456789Z") for hours in (0, 2))


def with_kured(lock):
    annotations = {LOCK: lock if isinstance(lock, str) else json.dumps(lock)} if lock else {}
    template = {"spec": {"containers": [{"command": ["/usr/bin/kured"], "args": ["--concurrency=2"]}]}}
    metadata = {"namespace": "kube-system", "name": "kured", "annotations": annotations}
    return OneObject({"metadata": metadata, "spec": {"template": template}})


@pytest.mark.parametrize(
    ("lock", "holders"),
    [
        (None, []),
        ({"nodeID": "w1", "created": OLD, "TTL": 0}, ["w1"]),
        ({"nodeID": "w1", "created": RECENT, "TTL": HOUR}, ["w1"]),
        ({"nodeID": "w1", "created": OLD, "TTL": HOUR}, []),
        ({"maxOwners": 2, "locks": [{"nodeID": "w1"}, {"nodeID": "cp1"}]}, ["w1", "cp1"]),
        ({"maxOwners": 2, "locks": None}, []),
        ({"nodeID": "manual"}, []),
        ("[oops", ["an unknown node"]),
    ],
)
def test_who_holds_kureds_lock(lock, holders):
    assert kured.holders(with_kured(lock)) == holders


def test_we_take_every_place_in_kureds_lock_and_free_only_our_own():
    free, paused, busy = with_kured(None), with_kured({"nodeID": "manual"}), with_kured({"nodeID": "w1"})
    kured.take(free)
    kured.take(paused)
    with pytest.raises(Day2Error, match="kured holds its lock for w1"):
        kured.take(busy)
    assert len(json.loads(free.document["metadata"]["annotations"][LOCK])["locks"]) == 2 and not kured.holders(free)
    assert [kured.release(each) for each in (free, paused, busy)] == [True, False, False]
