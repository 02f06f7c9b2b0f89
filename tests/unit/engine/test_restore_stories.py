"""A second run of a restore that failed after its cluster had begun to serve."""

import pytest
from simulation.restore_reruns import Rerun

STORIES = {
    "a smoke test has failed": Rerun(3, 0),
    "the control plane's proof has failed": Rerun(3, 1, fails_in="prove"),
    "a host has lost its note since": Rerun(3, 0, between="forget"),
    "a smoke test has failed, and the members are wiped": Rerun(3, 0, between="wipe"),
    "the proof has failed, and the members are wiped": Rerun(3, 1, fails_in="prove", between="wipe"),
}


@pytest.mark.parametrize("name", STORIES)
def test_it_restores_only_if_the_restored_data_is_gone_and_says_which(name):
    account = STORIES[name].tell()[1]
    assert not account, account
