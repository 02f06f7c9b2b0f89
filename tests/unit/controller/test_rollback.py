"""Which runs `rollback` picks, from journals that real turns have left in three hosts' folders."""

import re
import shutil

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_facts import host_facts
from ansible_collections.day2.kubeadm.plugins.module_utils.engine.host_options import HostOptions
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.flags import reconcile
from ansible_collections.day2.kubeadm.plugins.module_utils.node import history
from ansible_collections.day2.kubeadm.plugins.module_utils.node.state import State
from ansible_collections.day2.kubeadm.plugins.module_utils.records import record
from ansible_collections.day2.kubeadm.plugins.module_utils.turns import FEATURES
from ansible_collections.day2.kubeadm.plugins.plugin_utils.host_facts import HostFacts
from ansible_collections.day2.kubeadm.plugins.plugin_utils.operations import rollback
from unit.host.folder import Folder

HOSTS = ["cp1", "cp2", "cp3"]


class Fleet:
    def __init__(self, base):
        self.folders = {host: Folder(base / host, days_left=10) for host in HOSTS}

    def flags(self, run, level, turns=HOSTS, staged=HOSTS):
        for host in staged:
            given = {"component": "kube-scheduler", "extra_args": {"v": level}, "stage": True, "stage_id": run}
            reconcile.run(record(reconcile.Options, self.folders[host].options(**given)), FEATURES)
        self._take(run, turns, staged)

    def renew(self, run, turns=HOSTS, staged=HOSTS):
        for host in staged:
            self.folders[host].renew(stage=True, stage_id=run)
        self._take(run, turns, staged)

    def _take(self, run, turns, planned):
        for host in turns:
            assert self.folders[host].turn(run_id=run, stage_id=run, planned=planned)["changed"]

    def state(self, host):
        return State(str(self.folders[host].state))

    def rollback(self, wanted=""):
        """By host, the runs that it is told to undo."""
        facts = {host: host_facts(record(HostOptions, each.options())) for host, each in self.folders.items()}
        histories = {host: HostFacts.of(each).history for host, each in facts.items()}
        chosen, _ = rollback.choose(histories, wanted)
        return {host: rollback.own_runs(chosen, history) for host, history in histories.items()}


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


@pytest.mark.parametrize("lost", ["", "backups"], ids=["reinstalled", "without its journals"])
@pytest.mark.parametrize(("wanted", "undone"), [("", ["4", "4", "4"]), ("2", ["2", "2", ""])])
def test_a_host_that_has_forgotten_finished_runs_does_not_chain_them(fleet, lost, wanted, undone):
    for number in (1, 2, 3):
        fleet.flags(str(number), number)
    shutil.rmtree(fleet.folders["cp3"].state / lost)
    fleet.flags("4", 4)
    assert fleet.rollback(wanted) == dict(zip(HOSTS, undone, strict=True))


def test_flags_that_were_cut_short_go_back_with_their_rerun(fleet):
    fleet.flags("1", 1, turns=["cp1"])
    fleet.flags("2", 1, turns=HOSTS[1:], staged=HOSTS[1:])
    assert fleet.rollback() == {"cp1": "1", "cp2": "2", "cp3": "2"}


def test_so_does_a_renewal_although_the_rerun_has_swept_its_staged_files(fleet):
    fleet.renew("1", turns=["cp1"])
    fleet.renew("2", turns=HOSTS[1:], staged=HOSTS[1:])
    assert not list(fleet.folders["cp2"].state.glob("staged/*"))
    assert fleet.rollback() == {"cp1": "1", "cp2": "2", "cp3": "2"}


def test_a_run_that_only_staged_is_not_the_latest(fleet):
    fleet.flags("1", 1)
    fleet.flags("2", 2, turns=[])
    assert fleet.rollback() == dict.fromkeys(HOSTS, "1")


def restored(fleet, phase):
    for host in HOSTS:
        order = {"id": "2", "archive": "digest", "clusters": {}}
        fleet.state(host).save({"order": order, "phase": phase, "revision": 9}, "restore.json")


@pytest.mark.parametrize("wanted", ["", "2"])
@pytest.mark.parametrize("phase", ["marked", "done"])
def test_a_restore_is_not_undone_and_neither_is_the_run_before_it(fleet, phase, wanted):
    fleet.flags("1", 1)
    restored(fleet, phase)
    with pytest.raises(Day2Error, match=r"a restore is not undone\. Nothing was changed.*day2_rollback_run: 1\."):
        fleet.rollback(wanted)


def test_the_run_before_a_restore_can_be_named(fleet):
    fleet.flags("1", 1)
    restored(fleet, "done")
    assert fleet.rollback("1") == dict.fromkeys(HOSTS, "1")


def test_a_restore_that_only_rehearsed_does_not_count(fleet):
    fleet.flags("1", 1)
    restored(fleet, "rehearsed")
    assert fleet.rollback() == dict.fromkeys(HOSTS, "1")


def test_a_run_after_a_restore_is_undone(fleet):
    restored(fleet, "done")
    fleet.flags("3", 3)
    assert fleet.rollback() == dict.fromkeys(HOSTS, "3")


def test_a_rebuilt_member_is_not_undone_either(fleet):
    fleet.flags("1", 1)
    history.note_irreversible(fleet.state("cp2"), "2", "replace_member")
    with pytest.raises(Day2Error, match="Run 2 is a replace_member, and a replace_member is not undone"):
        fleet.rollback()


def test_journals_that_cannot_be_read_stop_every_host(fleet, plays):
    fleet.flags("1", 1)
    fleet.flags("2", 2, turns=["cp3"], staged=["cp3"])
    (fleet.folders["cp3"].state / "backups/2/000/index.json").write_text("{")
    plays.write("inventory/hosts", "[kube_control_plane]\ncp[1:3]\n")
    before = fleet.folders["cp1"].contents()
    text = plays.run(plays.on_folders("rollback"), ok=False)
    assert re.search(r"journals of cp3 cannot be read: \S+/index.json is damaged", text)
    assert fleet.folders["cp1"].contents() == before
