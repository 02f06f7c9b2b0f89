"""The roles restore and encryption in the simulated cluster, cut short at their side effects."""

import os

import pytest
from simulation.encryption import Encrypt
from simulation.restore import Restore

GOALS = ("enabled", "rotate", "disabled")
# It cuts before every side effect, on more hosts and in more ways. That takes minutes.
IS_THOROUGH = bool(os.environ.get("DAY2_EVERY_CUT"))
# The engine's own bookkeeping, which is alike in every turn.
NOT_BOOKKEEPING = (
    r"^(?!.*(backups/.*/\d+-|loaded\.json|readers\.json|remove state/staged|POST of|the fence|etcd: lease/))"
)


def require_whole(story, cuts, least):
    stories = story.cut_before("" if IS_THOROUGH else cuts)
    assert len(stories) >= least
    for each in stories:
        account = each.tell()[1]
        assert not account, account


RESTORES = {
    "stacked, killed": Restore(3, 0),
    "under systemd and wiped, with a reboot": Restore(3, 1, loses=0, is_wiped=True),
}
MORE_RESTORES = {
    "stacked and wiped, with a reboot": Restore(3, 0, loses=0, is_wiped=True),
    "stacked, with another host's reboot": Restore(3, 0, loses=1),
    "under systemd, killed": Restore(3, 2),
    "under systemd, with another host's reboot": Restore(3, 2, loses=4),
    "one host": Restore(1, 0),
}


@pytest.mark.parametrize("name", {**RESTORES, **(MORE_RESTORES if IS_THOROUGH else {})})
def test_the_next_run_finishes_a_restore(name):
    require_whole({**RESTORES, **MORE_RESTORES}[name], "", least=30)


@pytest.mark.parametrize("story", [Restore(3, 0, obstacle="full"), Restore(3, 1, obstacle="etcdutl")], ids=str)
def test_a_failed_rehearsal_stops_nothing(story):
    account = story.tell()[1]
    assert not account, account


@pytest.mark.parametrize("goal", GOALS)
def test_a_killed_run_leaves_every_secret_readable(goal):
    require_whole(Encrypt(2, 0, goal=goal), NOT_BOOKKEEPING, least=50)


@pytest.mark.parametrize(("goal", "loses"), [("enabled", 1), ("rotate", 0), ("disabled", 2)])
def test_a_lost_host_leaves_every_secret_readable(goal, loses):
    require_whole(Encrypt(3, 0, goal=goal, loses=loses), r"write secrets_encryption|PUT of the Secret untouched", 7)


def test_a_rotation_that_is_killed_halfway_ends_with_the_name_that_kubespray_gives_its_key():
    require_whole(Encrypt(1, 2, goal="rotate", is_kubespray=True), "remove state/key_rotation", least=4)
