"""Work that outlives the process which asked for it."""

import multiprocessing
import os
import signal

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import clock
from ansible_collections.day2.kubeadm.plugins.module_utils.node import detached


def test_a_result_of_any_size_comes_back():
    assert detached.run(lambda: {"text": "x" * 2**20}) == {"text": "x" * 2**20}


def test_a_crash_is_raised_in_the_caller():
    with pytest.raises(RuntimeError, match="KeyError: 'absent'"):
        detached.run(lambda: {}["absent"])


def test_work_that_is_killed_has_failed_and_may_have_changed_things():
    with pytest.raises(detached.Killed, match="Run again") as raised:
        detached.run(lambda: os.kill(os.getpid(), signal.SIGKILL))
    assert raised.value.result == {"changed": True}


def test_it_ends_although_its_caller_is_killed(tmp_path):
    def work():
        (tmp_path / "begun").touch()
        if clock.until((tmp_path / "killed").exists, 60):
            (tmp_path / "ended").touch()
        return {}

    caller = multiprocessing.get_context("fork").Process(target=detached.run, args=(work,))
    caller.start()
    assert clock.until((tmp_path / "begun").exists, 60)
    caller.kill()
    caller.join()
    (tmp_path / "killed").touch()
    assert clock.until((tmp_path / "ended").exists, 60)
