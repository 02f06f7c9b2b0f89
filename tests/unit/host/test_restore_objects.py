"""restore_objects, as the real operation on a simulated host whose API server keeps its objects in memory."""

import copy
import json

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.objects import bodies, catalog, selectors, spool
from ansible_collections.day2.kubeadm.plugins.module_utils.features.objects.plan import Plan
from ansible_collections.day2.kubeadm.plugins.plugin_utils.restore import objects_text
from simulation import modules
from simulation.object_store import DEFINITION
from simulation.restore_objects import PASSWORD, PENDING, RestoreObjects

SHOP = {"namespace": "shop"}
CLAIM = "PersistentVolumeClaim"
GOING = {"deletionTimestamp": "2030-01-01T00:00:00Z"}


@pytest.fixture
def world():
    with RestoreObjects(1, 0).cluster() as world:
        yield world


def text_of(run):
    return " ".join(" ".join(run.lines).split())


def restore(world, *objects, skip=()):
    run = world.playbook("one", objects or [SHOP], skip).run()
    assert not run.failure, run.failure
    return text_of(run)


def refusal(world, *objects, skip=()):
    before = copy.deepcopy(world.live.objects)
    run = world.playbook("refused", objects or [SHOP], skip).run()
    assert run.failure and "Nothing was changed." in run.failure
    assert world.live.objects == before
    return text_of(run)


def between_the_calls(world, monkeypatch, action):
    """Do something after the plan is made, and before the first object is created."""
    real = modules.call

    def call(world, run_id, machine, module, args):
        if args["options"].get("step") == "create":
            action()
        return real(world, run_id, machine, module, args)

    monkeypatch.setattr(modules, "call", call)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("shop", "must be a list of selectors"),
        (SHOP, "must be a list of selectors"),
        (["shop"], "Selector 1 of day2_objects is not a map"),
        ([SHOP, {}], "Selector 2 of day2_objects is empty, and would match every object"),
        ([{"namespaces": "shop"}], "unknown key namespaces. Did you mean namespace?"),
        ([{"namespace": " ", "kind": "Secret"}], "has an empty namespace"),
        ([{"namespace": None}], "has an empty namespace"),
        ([{"kind": ["Secret", "Service"]}], "has a kind that is not text"),
    ],
)
def test_a_bad_selector_is_refused(given, message):
    with pytest.raises(Day2Error) as raised:
        selectors.parse(given, "day2_objects")
    assert message in str(raised.value)


def test_no_selector_is_refused(world):
    with pytest.raises(Day2Error, match="day2_objects is empty"):
        world.playbook("one", [])._start()


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ({"namespace": "shops"}, "It has no such namespace. Did you mean shop?"),
        ({"kind": "Deploymnet"}, "The archive has no kind Deploymnet. Did you mean deployment?"),
        ({"kind": "deploy.batch"}, "The archive has no kind deploy.batch."),
        (
            {"kind": "secret", "name": "logn"},
            "{kind: secret, name: logn} matches nothing in the archive. Did you mean login?",
        ),
        ({"kind": "pv", **SHOP}, "That kind has no namespace."),
    ],
)
def test_a_selector_that_matches_nothing_is_refused_even_beside_one_that_does(world, selector, message):
    assert message in refusal(world, SHOP, selector)


@pytest.mark.parametrize("kind", ["Database", "DATABASES", "db", "db.example.com"])
def test_a_custom_resource_brings_its_namespace_definition_and_data_along(world, kind):
    text = restore(world, {"kind": kind})
    assert [name for _, _, name in world.live.created] == ["shop", DEFINITION[2], "login", "data", "orders"]
    assert "Secret shop/login comes along with its owner" in text and "shop/data loses its owner StatefulSet" in text
    assert "Namespace shop comes along" in text and "databases.example.com comes along" in text
    assert "status" not in world.live.find("Database", "shop/orders")


def test_the_plan_counts_by_namespace_and_kind_and_the_summary_agrees(world):
    text = restore(world)
    assert "Create 9 objects" in text and "cp1: created 9 objects" in text
    assert "In shop: 1 ServiceAccount, 1 Secret, 1 PersistentVolumeClaim, 1 Service, 1 Database, 1 " in text
    assert "Not restored: 3 left to their controllers." in text
    again = restore(world)
    assert "as in the archive: 8 objects" in again and "Nothing is due" in again and "ifferent" not in again


def test_webhooks_come_last(world):
    world.archive.add("ValidatingWebhookConfiguration", "a-guard")
    restore(world, {"name": "a-guard"}, SHOP)
    assert world.live.created[-1][2] == "a-guard"


def test_check_mode_names_every_object_and_writes_nothing(world):
    world.live.add("Namespace", "shop")
    machine, results = world.machines[0], []
    disk, objects = dict(machine.disk), copy.deepcopy(world.live.objects)
    args = {
        "name": "restore_objects",
        "options": {"step": "select", "objects": [SHOP]},
        "controller": {"preview": True},
    }
    world.time.run(world.time.start(lambda: results.append(modules.call(world, "check", machine, "_step", args))))
    assert (machine.disk, world.live.objects) == (disk, objects)
    lines = list(objects_text.plan_lines(Plan(**results[0]["plan"]), lists_all=True))
    assert {"  In shop:", "    Secret: login", "    Deployment: web", "    Database: orders"} <= set(lines)
    assert "has accepted 7 of them in a dry run" in " ".join(lines)


def test_what_exists_is_named_with_its_fields_and_no_value_leaves_the_host(world, monkeypatch):
    results, real = [], modules.call
    monkeypatch.setattr(modules, "call", lambda *args: results.append(real(*args)) or copy.deepcopy(results[-1]))
    restore(world)
    world.live.find("Secret", "shop/login")["data"]["password"] = "bmV3ZXI="
    world.live.find("Deployment", "shop/web")["spec"]["replicas"] = 0
    before = copy.deepcopy(world.live.objects)
    text = restore(world)
    assert "Secret shop/login: data Deployment shop/web: spec.replicas" in text
    assert "left as they are: 2 objects" in text and world.live.objects == before
    assert not [each for each in (PASSWORD, "bmV3ZXI=", "password") if each in json.dumps(results)]


def test_an_old_namespaces_default_account_is_left_as_it_is(world):
    world.live.add("Namespace", "shop")
    account = copy.deepcopy(world.live.add("ServiceAccount", "shop/default"))
    assert "ServiceAccount shop/default: imagePullSecrets" in restore(world)
    assert world.live.find("ServiceAccount", "shop/default") == account


def test_what_is_finished_or_short_lived_is_counted_and_left_alone(world):
    add = world.archive.add
    add("Namespace", "jobs")
    add("Job", "jobs/done", spec={}, status={"conditions": [{"type": "Complete", "status": "True"}]})
    add("Pod", "jobs/done", spec={}, status={"phase": "Failed"})
    add("ConfigMap", "jobs/going", metadata=GOING)
    add("ConfigMap", "jobs/kube-root-ca.crt")
    add("Event", "jobs/something")
    labels = {"batch.kubernetes.io/controller-uid": "old", "app": "a"}
    add("Job", "jobs/due", spec={"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}}})
    add(CLAIM, "jobs/bare-scratch", add("Pod", "jobs/bare", spec={"nodeName": "w1"}), spec={"volumeName": "gone"})
    add("Endpoints", "jobs/by-hand")
    text = restore(world, {"namespace": "jobs"})
    assert [name for _, _, name in world.live.created] == ["jobs", "by-hand", "due", "bare"]
    assert "2 finished; 1 left to their controllers; 2 short-lived" in text and "1 were being deleted" in text
    assert world.live.find("Job", "jobs/due")["spec"] == {"template": {"metadata": {"labels": {"app": "a"}}}}
    assert world.live.find("Pod", "jobs/bare")["spec"] == {}


def test_a_token_secret_brings_its_account_and_loses_its_token(world):
    names = {"kubernetes.io/service-account.name": "robot"}
    annotations = {"annotations": {**names, "kubernetes.io/service-account.uid": "old"}}
    world.archive.add("ServiceAccount", "shop/robot")
    world.archive.add("Secret", "shop/token", None, annotations, type=bodies.TOKEN, data={"token": "b2xk"})
    assert "Secret shop/token gets a new token" in restore(world, {"name": "token"})
    assert [name for _, _, name in world.live.created] == ["shop", "robot", "token"]
    secret = world.live.find("Secret", "shop/token")
    assert (secret["data"], secret["metadata"]["annotations"]) == ({}, names)


@pytest.mark.parametrize("owner", ["live", "absent", "being deleted"])
def test_an_owner_that_is_not_restored_is_kept_only_if_it_stays(world, owner):
    world.live.copy_from(world.archive, "Namespace", DEFINITION[0])
    if owner != "absent":
        world.live.add("Database", "shop/orders", metadata=GOING if owner == "being deleted" else {})
    text = restore(world, {"kind": "Secret"})
    uids = [each["uid"] for each in world.live.find("Secret", "shop/login")["metadata"].get("ownerReferences", [])]
    assert uids == ([world.live.find("Database", "shop/orders")["metadata"]["uid"]] if owner == "live" else [])
    assert ("Secret shop/login loses its owner Database orders" in text) is (owner != "live")


def spoil_volume(world, how):
    volume = world.live.find("PersistentVolume", "disk")
    if how == "is gone":
        del world.live.objects["PersistentVolume", "", "disk"]
    elif how == "is being deleted":
        volume["metadata"].update(GOING)
    elif how.startswith("is taken"):
        volume["spec"]["claimRef"]["namespace"] = "other"
    else:
        volume["spec"]["persistentVolumeReclaimPolicy"] = "Delete"


@pytest.mark.parametrize(
    "how",
    ["is gone", "is being deleted", "is taken by the claim other/data", "is released with the reclaim policy Delete"],
)
def test_a_claim_without_its_volume_is_refused_unless_it_is_skipped(world, how):
    spoil_volume(world, how)
    assert f"{CLAIM} shop/data: its volume disk {how}" in refusal(world)
    text = restore(world, skip=[{"kind": "pvc"}, {"name": "orders"}, {"name": "nothing"}])
    assert "3 in day2_skip_objects" in text and "{name: nothing} in day2_skip_objects matches none" in text
    assert world.live.find("Deployment", "shop/web") and not world.live.find(CLAIM, "shop/data")


def test_a_volume_that_is_taken_after_the_plan_stays_taken_and_no_workload_starts(world, monkeypatch):
    between_the_calls(world, monkeypatch, lambda: spoil_volume(world, "is taken"))
    failure = world.playbook("one").run().failure
    assert "taken by the claim other/data" in failure and "This run has created 5 objects." in failure
    assert world.live.find("PersistentVolume", "disk")["spec"]["claimRef"]["namespace"] == "other"
    assert not world.live.find("StatefulSet", "shop/orders")


@pytest.mark.parametrize("state", ["free", "chosen too"])
def test_a_volume_is_reserved_for_its_claim(world, state):
    if state == "free":
        del world.live.find("PersistentVolume", "disk")["spec"]["claimRef"]
    else:
        spoil_volume(world, "is gone")
    restore(world, SHOP, {"kind": "pv", "name": "disk"})
    world.require_reached()
    assert world.live.find(CLAIM, "shop/data")["metadata"]["annotations"] == {}


def test_a_service_gets_new_addresses_only_for_those_that_it_cannot_have(world):
    world.live.add("Service", "other/web", spec={"clusterIPs": ["10.96.0.7"]})
    world.archive.find("Service", "shop/web")["spec"]["ports"].append({"port": 81, "nodePort": 40000})
    text = restore(world)
    assert "cannot keep its cluster IP 10.96.0.7, which is taken" in text and "not keep its node port 40000" in text
    spec = world.live.find("Service", "shop/web")["spec"]
    assert spec == {"ports": [{"port": 80, "nodePort": 30080}, {"port": 81}], "selector": {"app": "web"}}


def test_a_terminating_namespace_is_refused(world):
    world.live.add("Namespace", "shop", metadata=GOING)
    assert "Namespace shop: the cluster is still deleting it" in refusal(world, {"kind": "Secret"})


def test_a_skipped_namespace_that_is_needed_is_refused(world):
    assert "Namespace shop: chosen objects need it" in refusal(world, skip=[{"kind": "ns"}])


def test_a_version_that_is_no_longer_served_is_refused(world):
    world.live.copy_from(world.archive, DEFINITION[0])
    world.live.objects[DEFINITION]["spec"]["versions"][0]["name"] = "v2"
    assert "Database.example.com: the archive has this kind as v1" in refusal(world)


def test_a_kind_that_cannot_be_read_is_refused_unless_all_of_it_is_skipped(world):
    world.archive.unreadable.add("ConfigMap")
    assert "add {kind: ConfigMap} to day2_skip_objects" in refusal(world, skip=[{"kind": "cm", "name": "one"}])
    restore(world, skip=[{"kind": "ConfigMap"}])
    world.require_reached()


def test_too_many_objects_are_refused(world, monkeypatch):
    monkeypatch.setattr(catalog, "MOST_OBJECTS", 3)
    assert "matches over 3 objects" in refusal(world)


def test_a_dry_run_refuses_before_any_write_and_quotes_no_secret(world):
    world.live.add("Namespace", "shop")
    denial = 'admission webhook "guard.example.com" denied the request: {}'
    world.live.admission = lambda body: (400, denial.format(body["data"])) if body["kind"] == "Secret" else None
    text = refusal(world)
    assert 'Secret shop/login: in a dry run, the API server answers HTTP 400: webhook "guard.example.com"' in text
    assert PASSWORD not in text


def test_a_custom_resource_waits_for_the_webhook_that_a_restored_workload_serves(world):
    world.live.copy_from(world.archive, "Namespace", DEFINITION[0])
    ready_at = []

    def admission(body):
        if body["kind"] == "Database" and world.live.find("Deployment", "shop/web"):
            ready_at.append(world.time.now + 30)
        is_down = not ready_at or world.time.now < ready_at[0]
        return (500, "failed calling webhook") if body["kind"] == "Database" and is_down else None

    world.live.admission = admission
    assert "failed calling webhook" in refusal(world, {"kind": "Database"})
    assert "Database shop/orders cannot be created yet" in restore(world)
    world.require_reached()


def test_a_rejected_object_fails_the_run_and_the_next_one_finishes(world):
    world.live.admission = lambda body: (403, "not today") if body["kind"] == "Database" else None
    failure = world.playbook("one").run().failure
    assert "Database shop/orders: the API server answers HTTP 403: not today" in failure
    assert "This run has created 8 objects." in failure and "Nothing was changed" not in failure
    assert PENDING in world.live.find("Secret", "shop/login")["metadata"]["annotations"]
    world.live.admission = lambda body: None
    assert "created 1 object, and completed 4 of an earlier run" in restore(world)
    world.require_reached()


def test_the_next_run_completes_what_has_come_along_with_an_owner_that_exists_by_then(world):
    world.live.admission = lambda body: (403, "not today") if body["kind"] == "Deployment" else None
    chosen = {"kind": "Database"}, {"kind": "Deployment"}
    assert world.playbook("one", chosen).run().failure and world.live.find("Database", "shop/orders")
    world.live.admission = lambda body: None
    restore(world, *chosen)
    metadata = world.live.find("Secret", "shop/login")["metadata"]
    assert metadata["ownerReferences"] and PENDING not in metadata["annotations"]

    del world.live.objects["Secret", "shop", "login"]
    assert "Nothing is due" in restore(world, *chosen)


def test_an_object_that_appears_after_the_plan_is_left_as_it_is(world, monkeypatch):
    between_the_calls(world, monkeypatch, lambda: world.live.add("Secret", "shop/login", data={"password": "bmV3"}))
    text = restore(world)
    assert "Secret shop/login has appeared meanwhile" in text and "created 8 objects" in text
    assert world.live.find("Secret", "shop/login")["data"] == {"password": "bmV3"}


def test_a_spool_that_another_run_has_replaced_is_not_used_or_deleted(world, monkeypatch):
    machine = world.machines[0]
    first = f"{machine.folder}/state/objects/000000"
    between_the_calls(world, monkeypatch, lambda: machine.put(first, b"QUJD" * 50))
    assert "Another run has replaced the objects" in refusal(world)
    assert first in machine.disk


def test_another_playbooks_unfinished_work_is_refused(world):
    machine = world.machines[0]
    machine.put(f"{machine.folder}/state/marker.json", b'{"playbook": "restore"}')
    assert "A run of day2.kubeadm.restore is under way here" in refusal(world)


def test_many_objects_cross_pages_and_the_spools_files(world, monkeypatch):
    monkeypatch.setattr(spool, "_BATCH_BYTES", 20_000)
    for number in range(60):
        world.archive.add("ConfigMap", f"shop/c{number}", data={"text": "ä\n" * (number * 100 if number > 57 else 9)})
    assert "created 69 objects" in restore(world)
    assert all(
        each["data"] == world.live.objects[key]["data"] for key, each in world.archive.objects.items() if "data" in each
    )
