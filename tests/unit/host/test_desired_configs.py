"""Flags that are staged wait as wishes, and become a manifest only in the turn."""

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.flags import reconcile
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from ansible_collections.day2.kubeadm.plugins.module_utils.turns import FEATURES
from unit.host.folder import FLAGS, Folder

NAME = "kube-scheduler"


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def stage(folder, flags, component=NAME, **more):
    options = folder.options(component=component, extra_args=flags, stage=True, **more)
    return reconcile.run(record(reconcile.Options, options), FEATURES)


def command(folder):
    return yaml.safe_load((folder.root / f"manifests/{NAME}.yaml").read_text())["spec"]["containers"][0]["command"][2:]


def test_wishes_add_up_and_keep_what_another_edits_meanwhile(folder):
    before = folder.contents()
    assert stage(folder, {"v": 2, "profiling": False})["changed"] and stage(folder, {"v": 3})["changed"]
    assert folder.contents() == before
    folder.manifest(NAME, {**FLAGS[NAME], "leader-elect": "true"})
    assert folder.turn()["changed"]
    assert command(folder) == ["--leader-elect=true", "--v=3", "--profiling=false"]
    assert not folder.turn()["changed"] and not list(folder.state.glob("wishes/*"))


def test_a_wish_with_an_id_waits_for_that_turn(folder):
    stage(folder, {"v": 2}, stage_id="mine")
    assert not folder.turn()["changed"] and not folder.turn(stage_id="other")["changed"]
    assert not folder.turn(stage_id="mine", components=["etcd"])["changed"]
    assert folder.turn(stage_id="mine")["changed"] and command(folder) == ["--v=2"]


def test_check_mode_and_a_wish_that_holds_already_leave_nothing(folder):
    assert stage(folder, {"v": 2}, check_mode=True)["changed"] and not stage(folder, FLAGS[NAME])["changed"]
    assert not folder.state.exists()


def test_a_refusal_comes_when_it_is_staged(folder):
    with pytest.raises(Day2Error, match=r"identity or data.*Nothing was changed"):
        stage(folder, {"data-dir": "/data"}, "etcd")
    assert not folder.turn()["changed"]


def test_a_component_that_is_not_there_is_named(folder):
    result = stage(folder, {"v": 2}, "kube-controller-manager")
    assert not result["changed"] and "no manifest of kube-controller-manager" in result["warnings"][0]


def test_a_later_run_knows_a_wishs_secret(folder):
    stage(folder, {"master": "https://marked7q4z.example.org"}, secrets=["marked7q4z"])
    assert record(reconcile.Options, folder.options()).hidden.mask("a marked7q4z b") == "a ******** b"
