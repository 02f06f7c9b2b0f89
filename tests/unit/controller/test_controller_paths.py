"""Relative paths on the controller."""

import json
import os

import pytest
from unit.controller.plays import SETTINGS, settings_in
from unit.host.folder import Folder

RECIPIENT = "age1" + "q" * 58
FILES = [{"path": "/etc/kubernetes/given.txt", "src": "given.txt"}]
ROLE = """
- import_role: {name: day2.kubeadm.preflight, tasks_from: settings}
- show_settings:
"""


@pytest.fixture
def stale(tmp_path):
    """ansible-runner starts Ansible in another folder, and passes its own $PWD on."""
    (tmp_path / "stale").mkdir()
    return {"PWD": str(tmp_path / "stale")}


def test_what_is_written_goes_to_the_working_folder(plays, stale):
    plays.write("files/backups/not here", "")
    names = {"day2_backup_dir": "backups", "day2_report_dir": "report", "day2_csr_dir": "csrs"}
    found = {}
    for name in ("renew", "backup", "check"):
        found.update(plays.settings(env=stale, __day2_operation=name, day2_backup_recipients=[RECIPIENT], **names))
    folders = found["Backup"]["folder"], found["Report"]["folder"], found["Signing"]["csr_dir"]
    assert folders == tuple(str(plays.folder / name) for name in names.values())

    folder = Folder(plays.folder / "host", days_left=10)
    plays.run(plays.on_folder("renew", folder), "--check", env=stale, day2_plan_file="plan.json")
    assert json.loads((plays.folder / "plan.json").read_text())["turns"] and not os.listdir(stale["PWD"])


def test_inputs_are_also_found_where_copy_looks(plays, stale):
    wanted = {
        "day2_before_turn": ("before.yml", "before.yml"),
        "day2_after_turn": ("after.yml", "site/after.yml"),
        "day2_sign_tasks": ("sign.yml", "site/roles/mine/tasks/sign.yml"),
        "day2_restore_from": ("old.age", "site/files/old.age"),
        "day2_backup_identity": ("identity", "site/roles/mine/files/identity"),
        "day2_wheelhouse": ("wheels", "site/files/wheels"),
    }
    for _, path in wanted.values():
        plays.write(f"{path}/age" if path.endswith("wheels") else path, "")
    plays.write("site/files/before.yml", "# The working folder's comes first.")
    plays.write("site/roles/mine/files/given.txt", "text")
    config = "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, apiServer: {certSANs: [a.example.org]}}"
    plays.write("site/files/kubeadm.yaml", config)
    plays.write("site/roles/mine/tasks/main.yml", ROLE)
    play = plays.write("site/play.yml", "- {hosts: all, gather_facts: false, roles: [mine]}")

    variables = {name: given for name, (given, _) in wanted.items()}
    variables.update(day2_files=FILES, day2_kubeadm_config_file="kubeadm.yaml")
    found = {}
    for name in ("reconcile", "restore"):
        found.update(settings_in(plays.run(play, env=stale, __day2_operation=name, **variables)))

    hooks, restore = found["Rollout"], found["Archive"]
    paths = (
        hooks["before_turn"],
        hooks["after_turn"],
        found["Signing"]["tasks"],
        restore["path"],
        restore["identity"],
    )
    assert paths == tuple(str(plays.folder / path) for _, path in list(wanted.values())[:5])
    assert [each["path"] for each in found["ControlPlaneFlags"]["flags"]["kube-apiserver"]["files"]] == [
        FILES[0]["path"]
    ]
    assert found["Renewal"]["sans"]["apiserver"] == ["a.example.org"]


@pytest.mark.parametrize("name", ["facts.yml", "renew.yml"])
def test_a_file_of_the_collection_is_not_taken_for_the_users(plays, name):
    assert f"({plays.folder / name}) is not a file on the controller" in plays.run(
        "renew", ok=False, day2_before_turn=name
    )


def test_a_missing_input_is_named_by_its_place_in_the_working_folder(plays, stale):
    text = plays.run(SETTINGS, ok=False, env=stale, day2_files=FILES)
    assert f"{plays.folder}/given.txt does not exist on the controller" in text
