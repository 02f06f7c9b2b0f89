"""The driver's own rules, with operations that exist only here."""

import pickle
from types import SimpleNamespace

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.operation import Operation, Tolerate
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.run import FinalResult, Run, Scope, next_step
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.steps import Call, Calls
from ansible_collections.day2.kubeadm.plugins.plugin_utils.inventory import Inventory
from ansible_collections.day2.kubeadm.plugins.plugin_utils.run_state import RunState

HOSTS = ["cp1", "w1"]
FINE, FAILED, LOST = {}, {"failed": True, "msg": "no"}, {"unreachable": True, "msg": "gone"}


@pytest.fixture
def drive(tmp_path):
    def until_it_ends(steps, answers, tolerates=Tolerate.NOTHING, has_any_errors_fatal=False):
        """Return the hosts of each step, and the outcome. `answers` are the hosts' reports in the first step."""
        scope = Scope("role", "team", HOSTS, Inventory(["cp1"], [], HOSTS), False, HOSTS, has_any_errors_fatal)
        controller, history, taken = SimpleNamespace(state=RunState(tmp_path)), [], []
        while True:
            step = next_step(Run(Operation(steps, tolerates=tolerates), scope, dict, controller, history), steps)
            if isinstance(step, FinalResult):
                return taken, step.outcome
            history.append(pickle.dumps({host: FINE if taken else answers.get(host, FINE) for host in step.work}))
            taken.append(list(step.work))

    return until_it_ends


def two_steps(run):
    for title in ("one", "two"):
        run.call(title, dict.fromkeys(run.hosts, Call("any")))


@pytest.mark.parametrize(
    ("tolerates", "answers", "second"),
    [
        (Tolerate.NOTHING, {}, [HOSTS]),
        (Tolerate.NOTHING, {"w1": LOST}, []),
        (Tolerate.UNREACHABLE, {"cp1": LOST}, [["w1"]]),
        (Tolerate.UNREACHABLE, {"w1": FAILED}, []),
        (Tolerate.WORKERS, {"w1": FAILED}, [["cp1"]]),
        (Tolerate.WORKERS, {"cp1": LOST}, []),
        (Tolerate.ANYTHING, {"cp1": FAILED}, [["w1"]]),
    ],
)
def test_a_run_goes_on_only_after_the_failures_that_it_tolerates(drive, tolerates, answers, second):
    taken, outcome = drive(two_steps, answers, tolerates)
    assert taken == [HOSTS, *second]
    assert (list(outcome.errors), outcome.has_stopped) == (list(answers), not second)


def test_a_play_with_any_errors_fatal_tolerates_none(drive):
    assert drive(two_steps, {"w1": LOST}, Tolerate.UNREACHABLE, has_any_errors_fatal=True)[0] == [HOSTS]


def test_what_happens_on_the_controller_happens_once_with_its_error(drive):
    calls = []

    def refuse(_):
        calls.append("refused")
        raise Day2Error("no")

    def steps(run):
        run.once(lambda _: calls.append("done") or []).append("a change that the next attempt must not see")
        try:
            run.once(refuse)
        except Day2Error:
            two_steps(run)
            raise

    taken, outcome = drive(steps, {})
    assert (calls, len(taken), outcome.refusal) == (["done", "refused"], 2, "no")


@pytest.mark.parametrize(("answer", "calls"), [(FAILED, 3), (LOST, 2)])
def test_one_failure_among_several_calls_fails_the_work(answer, calls):
    answers = [dict(FINE), dict(answer), dict(FINE)]
    report = Calls([Call("any")] * 3)(SimpleNamespace(call=lambda _: answers.pop(0)))
    assert answer.items() <= report.items() and len(report["answers"]) == calls
