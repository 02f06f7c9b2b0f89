"""Operations in any order on one simulated cluster, and the mistakes that such a life must notice."""

import os

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.node.data_folder import DataFolder
from ansible_collections.day2.kubeadm.plugins.plugin_utils.rollout import records, runs
from simulation.life import Step, drawn, life, shrunk

# The first number takes about two minutes of one core.
LIVES = 300 if os.environ.get("DAY2_EVERY_CUT") else 100


@pytest.mark.parametrize("first", range(0, LIVES, 10))
def test_a_life_keeps_the_promises(first):
    for each in map(drawn, range(first, first + 10)):
        assert not each.tell()[1], shrunk(each).tell()[1]


FOUND = {
    "a host is replaced amid a rotation": (Step("encrypt"), Step("rotate", cut_at=70), Step("replace_host", "cp2")),
    "another playbook closes a killed renewal's turn": (Step("renew", cut_at=29, second_after=8),),
    "a restore follows a move of the endpoint": (Step("back_up"), Step("move_endpoint"), Step("restore")),
}


@pytest.mark.parametrize("name", FOUND)
def test_a_sequence_that_needs_care(name):
    account = life(*FOUND[name]).tell()[1]
    assert not account, account


def an_unrecorded_encryption_flag(patch):
    patch.setattr(records, "record", lambda *_, **__: None)


def a_restore_that_skips_its_data(patch):
    patch.setattr(DataFolder, "swap_in", lambda folder, _: folder.drop_sides())


def a_rollback_that_chains_unrelated_runs(patch):
    patch.setattr(runs, "together", lambda histories, _: runs.all_runs(histories))


@pytest.mark.parametrize(
    ("mistake", "says"),
    [
        (an_unrecorded_encryption_flag, "cannot decrypt"),
        (a_restore_that_skips_its_data, "restore has"),
        (a_rollback_that_chains_unrelated_runs, "unrelated run"),
    ],
)
def test_the_lives_catch_a_mistake(monkeypatch, mistake, says):
    mistake(monkeypatch)
    accounts = (drawn(seed).tell()[1] or "" for seed in range(100))
    assert any(says in each.partition("\n")[0] for each in accounts)


def test_a_broken_life_is_shrunk(monkeypatch):
    an_unrecorded_encryption_flag(monkeypatch)
    steps = [Step(act) for act in ("defragment", "power_cut", "encrypt", "renew")]
    assert shrunk(life(*steps)).steps == (Step("encrypt"),)
