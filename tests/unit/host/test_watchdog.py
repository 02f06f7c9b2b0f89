"""The real watchdog, on processes of the test's own. The lab's hosts start it as a systemd unit."""

import multiprocessing
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import clock
from ansible_collections.day2.kubeadm.plugins.module_utils.node import processes


def state_of(child):
    return "gone" if child.poll() is not None else Path(f"/proc/{child.pid}/stat").read_text().rpartition(") ")[2][0]


@pytest.fixture
def victim(monkeypatch):
    def without_systemd(argv, timeout=30, real=processes.output):
        return (1, "no bus") if argv[0] == "systemd-run" else real(argv, timeout)

    monkeypatch.setattr(processes, "output", without_systemd)
    with subprocess.Popen(["sleep", "100"]) as child:
        assert clock.until(lambda: processes.process(child.pid), 15)
        yield child
        child.kill()


def turn_that_freezes(victim, if_we_die):
    def work():
        os.setsid()
        processes.process(victim.pid).freeze(if_we_die)
        time.sleep(100)

    turn = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    turn.start()
    assert clock.until(lambda: state_of(victim) == "T", 15)
    return turn


@pytest.mark.parametrize(("if_we_die", "ends_as"), [(signal.SIGKILL, "gone"), (signal.SIGCONT, "S")])
def test_it_acts_only_once_the_turn_and_its_process_group_are_dead(victim, if_we_die, ends_as):
    turn = turn_that_freezes(victim, if_we_die)
    time.sleep(2.5)
    assert state_of(victim) == "T"
    os.killpg(turn.pid, signal.SIGKILL)
    assert clock.until(lambda: state_of(victim) == ends_as, 15)


def test_it_leaves_a_process_that_is_frozen_no_more(victim):
    turn = turn_that_freezes(victim, signal.SIGKILL)
    victim.send_signal(signal.SIGCONT)
    turn.kill()
    time.sleep(3)
    assert state_of(victim) == "S"
