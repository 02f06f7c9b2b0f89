"""If it cannot be told which values come from a vault, none is printed."""

import json
import os
import shutil
from pathlib import Path

import pytest
from cluster import vault
from unit.controller.plays import SETTINGS
from unit.host.folder import Folder

MARK = "marked7q4z"
FLAGS = {"day2_apiserver_extra_args": {"oidc-client-id": "{{ hidden }}"}}
# What a later ansible-core may do to its private names. Each pair covers the releases before and since 2.19.
RENAMED = {
    "an import fails": {"ansible._internal._datatag._tags": "ansible._internal._gone", "ansible_pos": "gone"},
    "a place has other fields": {"line_num": "gone", "ansible_pos": "gone"},
    "an inline vault looks different": {"VaultHelper": "Gone", "__ENCRYPTED__": "gone"},
}


def without(folder, names):
    """The environment for a copy of the collection that asks Ansible for names that it does not have."""
    copy = folder / "collections/ansible_collections/day2/kubeadm"
    for part in ("meta", "plugins", "roles"):
        shutil.copytree(Path(__file__).parents[3] / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
    for path in copy.glob("plugins/plugin_utils/*.py"):
        for old, new in names.items():
            path.write_text(path.read_text().replace(old, new))
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder / "collections")}


def set_flags(plays, **keywords):
    return plays.on_folder("control_plane", Folder(plays.folder / "host"), **keywords)


@pytest.mark.parametrize("names", RENAMED.values(), ids=RENAMED)
def test_a_run_with_a_vault_password_is_refused(plays, names):
    if "VaultHelper" in names:
        plays.variables(f"hidden: {vault.inline(MARK)}")
    else:
        plays.variables(vault.encrypted(f"hidden: {MARK}"))
    text = plays.run(SETTINGS, "-v", ok=False, env=without(plays.folder, names), **FLAGS)
    assert "cannot tell which values come from a vault" in text and MARK not in text


def test_a_run_without_one_goes_on_and_says_what_it_cannot_check(plays, monkeypatch):
    monkeypatch.setattr(vault, "password_option", lambda folder: "-v")
    plays.settings(env=without(plays.folder, RENAMED["an import fails"]))
    assert "such as 1.30 or 0644, cannot be noticed" in plays.text


def test_a_vault_that_is_gone_from_the_disk_stays_secret(plays):
    path = plays.write("short-lived.yml", vault.encrypted(f"hidden: {MARK}"))
    first = [{"file": {"path": path, "state": "absent"}}]
    text = plays.run(set_flags(plays, pre_tasks=first), "-v", "-e", f"@{path}", **FLAGS)
    assert not os.path.exists(path) and "oidc-client-id=********" in text and MARK not in text


@pytest.mark.parametrize("where", ["inventory", "command line"])
def test_a_vault_that_holds_json_is_secret_too(plays, where):
    text = vault.encrypted(json.dumps({"hidden": MARK}))
    path = plays.write("inventory/group_vars/all.json" if where == "inventory" else "extra.json", text)
    output = plays.run(set_flags(plays), "-v", *([] if where == "inventory" else ["-e", f"@{path}"]), **FLAGS)
    assert "oidc-client-id=********" in output and MARK not in output
