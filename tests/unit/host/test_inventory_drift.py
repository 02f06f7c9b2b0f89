"""What a host tells check of its settings, its encryption and its cluster."""

import json

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import checkup, inventory_drift
from cluster.encryption import config, new_secret
from unit.host.folder import FLAGS, PKI, Folder

API = "kube-apiserver"
NOTE = {"old": "", "new": "k", "signer": "old", "only": False, "resources": ["secrets"]}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def encrypt(folder, name="key1"):
    (folder.pki / "keys.yaml").write_text(config((name, new_secret())))
    folder.manifest(API, {**FLAGS[API], "encryption-provider-config": f"{PKI}/keys.yaml"})


def drift(folder, **options):
    before = folder.contents()
    found = folder.call(inventory_drift, **options)["findings"]
    assert folder.contents() == before
    return [(each["message"], each.get("fix")) for each in found]


def test_a_flag_differs_until_it_is_applied_and_only_plain_values_are_shown(folder):
    args = {"audit-log-maxage": "30", "audit-log-path": "-", "max-requests-inflight": "123456"}
    wanted = {"flags": {API: {"extra_args": args}, "kube-controller-manager": {"extra_args": {"v": "2"}}}}
    edits = "audit-log-maxage (is unset, should be 30), audit-log-path, max-requests-inflight"
    message = f"{API} differs from the inventory in {edits}. Run day2.kubeadm.reconcile."
    assert drift(folder, secrets=["123456"], **wanted) == [(message, "reconcile")] and not folder.state.exists()
    folder.flags(API, args=args)
    assert drift(folder, **wanted) == []


def test_a_refusal_is_a_finding_and_the_other_components_are_still_compared(folder):
    flags = {"etcd": {"extra_args": {"data-dir": "/elsewhere"}}, "kube-scheduler": {"extra_args": {"v": "2"}}}
    (refused, fix), (differs, _) = drift(folder, flags=flags)
    assert "wants of etcd is refused" in refused and not fix and "kube-scheduler differs" in differs


def test_a_file_that_is_to_be_absent(folder):
    old = folder.root / "old.yaml"
    assert drift(folder, absent_files=[str(old)]) == []
    old.write_text("a: 1")
    ((message, fix),) = drift(folder, absent_files=[str(old)])
    assert f"still has {old}" in message and fix == "reconcile"
    ((message, fix),) = drift(folder, absent_files=[str(folder.pki / "apiserver.crt")])
    assert "would still load it" in message and not fix


@pytest.mark.parametrize(
    ("is_on", "goal", "resources", "fixes"),
    [
        (False, "enabled", ["secrets"], ["encryption=enabled"]),
        (False, "rotate", ["secrets"], ["encryption=enabled"]),
        (False, "disabled", ["secrets"], []),
        (True, "enabled", ["secrets"], []),
        (True, "rotate", ["secrets"], []),
        (True, "enabled", ["secrets", "configmaps"], ["encryption=enabled"]),
        (True, "disabled", ["secrets"], ["encryption=disabled"]),
    ],
)
def test_encryption_against_the_inventory(folder, is_on, goal, resources, fixes):
    if is_on:
        encrypt(folder)
    assert [fix for _, fix in drift(folder, encryption={"goal": goal, "resources": resources})] == fixes


@pytest.mark.parametrize(
    ("key", "notes", "goal"),
    [
        ("key1", {}, None),
        (None, {"key_rotation.json": {"encryption": NOTE}}, "enabled"),
        ("key1", {"key_rotation.json": {"encryption": {**NOTE, "signer": "new", "only": True}}}, "enabled"),
        ("key1", {"key_rotation.json": {"encryption": {**NOTE, "turns_off": True}}}, "disabled"),
        ("key1", {"key_rotation.json": {"service-account": NOTE}}, None),
        ("day2-1-interim", {}, "enabled"),
        ("key1", {"restored_keys.json": {"added": []}}, "enabled"),
        ("key1", {"key_records.json": {"encryption": {"defrag_due": True}}}, "enabled"),
        (None, {"key_records.json": {"encryption": {"defrag_due": True}}}, "disabled"),
    ],
)
def test_a_run_of_encryption_that_was_cut_short(folder, key, notes, goal):
    if key:
        encrypt(folder, key)
    folder.state.mkdir()
    for name, note in notes.items():
        (folder.state / name).write_text(json.dumps({"format": 1, **note}))
    assert [each["fix"] for each in folder.call(checkup)["findings"]] == ([f"encryption={goal}"] if goal else [])


def test_the_clusters_name_comes_from_the_hosts_files(folder):
    def identity(**options):
        found = folder.call(checkup, **options)
        return [found.get(key) for key in ("cluster_name", "endpoint", "version")]

    assert identity() == ["k", "https://api.example.org:6443", "v1.34.3"]
    folder.manifest("kube-controller-manager", {"cluster-name": "prod"})
    (folder.root / "admin.conf").write_text("damaged: [")
    assert identity() == ["prod", None, "v1.34.3"] and identity(cluster_name="given")[0] == "given"
