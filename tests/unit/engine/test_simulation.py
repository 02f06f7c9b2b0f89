"""The real operations and engine in a simulated cluster. tests/simulation has it, its faults and the promises."""

import contextlib
import multiprocessing
import os
from dataclasses import replace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.checks import health, leader_check, smoke_tests
from ansible_collections.day2.kubeadm.plugins.module_utils.config import shutdown
from ansible_collections.day2.kubeadm.plugins.module_utils.engine import gate, host_plan, restart, turn, undo
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node import journal
from simulation import faults
from simulation.flags import LATER
from simulation.operator import Work
from simulation.schedules import EVERYTHING, Schedule, drawn, play
from simulation.world import World


def is_usual(seed):
    """All 2,000 take long. The first 600 have too few members that cannot be asked to show a gate that ignores one."""
    return seed < 600 or any(kind is faults.member_that_cannot_be_asked for _, _, kind, _ in drawn(seed).faults)


SEEDS = [seed for seed in range(2000) if os.environ.get("DAY2_EVERY_CUT") or is_usual(seed)]
FATAL = replace(EVERYTHING, fatal=("cp1", "kube-apiserver"))
RUNS = {
    "one host": Schedule(1, 0, EVERYTHING),
    "three stacked": Schedule(3, 0, EVERYTHING),
    "three that drain": Schedule(3, 0, Work(("etcd",)), drains=True),
    "three apart": Schedule(3, 2, EVERYTHING),
    "an undo": Schedule(3, 0, FATAL),
    "an undo on one host": Schedule(1, 0, Work(("etcd",), fatal=("cp1", "etcd"))),
    "an undo under systemd": Schedule(3, 1, Work(("etcd",), fatal=("e1", "etcd"))),
    "a failed smoke test": Schedule(2, 0, Work(fatal=(None, "kube-apiserver"), fails=LATER)),
    "a leader that exits": Schedule(2, 0, Work(fatal=(None, "kube-scheduler"), fails=LATER)),
    "a rollback": Schedule(2, 0, EVERYTHING, rollback=True),
}


def account_of(schedule):
    return play(schedule)[1]


def first_failure(schedules):
    with multiprocessing.get_context("fork").Pool(len(os.sched_getaffinity(0))) as pool:
        return next(filter(None, pool.imap(account_of, schedules, 5)), None)


def with_every_crash(schedule):
    effects, account = play(schedule)
    assert not account, account
    assert effects > 20
    return [replace(schedule, crash_at=number) for number in range(1, effects + 1)]


@pytest.mark.parametrize("name", RUNS)
def test_a_crash_before_every_side_effect(name):
    account = first_failure(with_every_crash(RUNS[name]))
    assert not account, account


def with_the_lock_lost_at_any_time():
    """Two operators come to their first turns together, on hosts that are slow enough for the loss to matter."""
    slow, names = [(0, 1000, faults.slow_start, number) for number in range(3)], ("etcd", "kube-apiserver")
    # The second has no flags to stage, which saves it six calls.
    work, second = Work(flags={name: {"w": "2"} for name in names}), (0.6, Work(names))
    losses = ((when, 3, faults.lost_lock, 0) for when in range(1, 120, 3))
    return [Schedule(3, 0, work, (*slow, loss), second, drains=True) for loss in losses]


def test_a_lost_lock():
    account = first_failure(with_the_lock_lost_at_any_time())
    assert not account, account


def test_seeded_schedules():
    account = first_failure(map(drawn, SEEDS))
    assert not account, account


@pytest.mark.parametrize(("name", "lead"), [("three stacked", 0), ("three that drain", 4.7)])
def test_the_fence_comes_just_before_an_api_server_stops_serving(monkeypatch, name, lead):
    seen = {}
    monkeypatch.setattr(World, "note", lambda world, text: seen.setdefault(text.rpartition(": ")[2], world.time.now))
    assert not account_of(RUNS[name])
    fence, stop = "the fence is set", "SIGTERM to kube-apiserver"
    assert [each for each in seen if each in (fence, stop)] == ([stop, fence] if lead else [fence, stop])
    assert seen[fence] - seen[stop] == pytest.approx(lead, abs=0.15)


def no_quorum_check(patch):
    patch.setattr(gate, "etcd_refusal_reason", lambda *_: None)


def unknown_taken_for_down(patch):
    patch.setattr(gate.Gate, "_is_down", lambda self, each, or_silent=False: bool(health.error_of(self.access, each)))


def an_unjournaled_undo(patch):
    patch.setattr(undo, "begin_undo", lambda *_: None)
    for module in (journal, host_plan, turn):
        patch.setattr(module, "is_undoing", lambda _: False)


def a_plan_made_before_the_lock(patch):
    def decide(self, real=turn.Turn._decide):
        self.first = self.first if hasattr(self, "first") else real(self)
        return self.first

    patch.setattr(turn.Turn, "_decide", decide)


def going_on_after_a_failed_proof(patch):
    def prove(*args, real=restart.prove, **options):
        with contextlib.suppress(Day2Error):
            real(*args, **options)

    patch.setattr(restart, "prove", prove)


def a_lost_lock_ignored(patch):
    patch.setattr(gate.Gate, "_take_lock", lambda self: True)


def smoke_tests_not_run(patch):
    patch.setattr(smoke_tests.SmokeTests, "_require", lambda *_: None)


def smoke_tests_forgotten_in_a_crash(patch):
    def before(self, view, edits, _, real=smoke_tests.SmokeTests.before):
        real(self, view, edits, [])

    patch.setattr(smoke_tests.SmokeTests, "before", before)


def a_leader_not_waited_out(patch):
    patch.setattr(leader_check._Trial, "_park", lambda self, seconds, real=leader_check._Trial._park: real(self, 0))


def etcd_stopped_under_its_api_server(patch):
    patch.setattr(restart.Restarter, "_api_drains", lambda self: False)


def a_drain_cut_short(patch):
    patch.setattr(shutdown, "longest", lambda flags: 1)


def with_fault(fault):
    return (each for each in map(drawn, SEEDS) if fault in (kind for _, _, kind, _ in each.faults))


def with_only_a_second_operator():
    return (each for each in map(drawn, SEEDS) if each.second and not (each.faults or each.crash_at or each.work.fatal))


@pytest.mark.parametrize(
    ("mistake", "schedules", "says"),
    [
        (no_quorum_check, lambda: with_fault(faults.broken_member), "voters"),
        (unknown_taken_for_down, lambda: with_fault(faults.member_that_cannot_be_asked), "voters"),
        (an_unjournaled_undo, lambda: with_every_crash(RUNS["an undo"])[::-1], "half a pair"),
        (a_plan_made_before_the_lock, with_only_a_second_operator, "with nothing wrong"),
        (going_on_after_a_failed_proof, lambda: (each for each in map(drawn, SEEDS) if each.work.fatal), "fatal flag"),
        (a_lost_lock_ignored, with_the_lock_lost_at_any_time, "has the lock"),
        (smoke_tests_not_run, lambda: [RUNS["a failed smoke test"]], "fatal flag"),
        (smoke_tests_forgotten_in_a_crash, lambda: with_every_crash(RUNS["a leader that exits"]), "fatal flag"),
        (a_leader_not_waited_out, lambda: [RUNS["three stacked"]], "two schedulers"),
        (etcd_stopped_under_its_api_server, lambda: [RUNS["three that drain"]], "before its API server has drained"),
        (a_drain_cut_short, lambda: [RUNS["three that drain"]], "killed while it drains"),
    ],
)
def test_it_catches_a_mistake(monkeypatch, mistake, schedules, says):
    """Each of these schedules is among those above, which pass without the mistake."""
    mistake(monkeypatch)
    account = first_failure(schedules())
    assert account and says in account.partition("\n")[0], account
