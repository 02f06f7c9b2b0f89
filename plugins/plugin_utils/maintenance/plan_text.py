"""A maintenance's plan in words, and as entries of the plan file."""

from __future__ import annotations

from typing import Iterator, Mapping, Sequence

from ...module_utils.config.components import APISERVER, ETCD
from ...module_utils.features.drain.forecast import Forecast
from ...module_utils.features.maintenance.options import ALWAYS
from ...module_utils.records import Json
from ..report.words import some
from ..rollout import drains
from ..rollout.plan_file import drain_entry
from ..rollout.plan_text import labelled
from .plan import Plan, Turn

Forecasts = Mapping[str, Forecast]


def plan_lines(plan: Plan, forecasts: Forecasts) -> list[str]:
    lines = [f"Run {plan.round} has done {some(plan.done)} already."] if plan.done else []
    for number, batch in enumerate(plan.batches, 1):
        together = ", together where their budgets allow" if len(batch) > 1 else _reason_for_place(batch[0])
        lines.append(f"{number}. {some([turn.host for turn in batch], 20)}{together}")
        merged = _merged([forecasts[turn.host] for turn in batch if turn.host in forecasts])
        work = dict.fromkeys(each for turn in batch for each in _work(turn))
        lines += labelled([*(drains.described(merged) if merged else ()), *work])
    return lines


def entry(turn: Turn, forecasts: Forecasts) -> Json:
    return {
        "host": turn.host,
        "changes": [f"{verb}: {text}" for verb, text in _work(turn)],
        "restarts": [],
        **drain_entry(forecasts.get(turn.host)),
    }


def _work(turn: Turn) -> Iterator[tuple[str, str]]:
    state, wanted = turn.state, turn.wanted
    if not turn.has_work:
        yield "prove", "the host, and put it back into service"
        return
    if wanted.tasks:
        yield "run", wanted.tasks
    if not turn.may_reboot:
        return
    if wanted.reboot == ALWAYS or state.reboot_reason:
        yield "reboot", f"since {'day2_reboot is always' if wanted.reboot == ALWAYS else state.reboot_reason}"
    else:
        yield "reboot", "if the system needs that after the tasks"
    if {ETCD, APISERVER} & set(state.without_spare) and not state.is_away:
        yield "outage", f"the API will be away while {turn.host} reboots, since no other host can stand in"


def _reason_for_place(turn: Turn) -> str:
    if turn.state.is_away:
        return " (first, since an earlier run has left it out of service)"
    if turn.state.down:
        return f" (early, since {', '.join(turn.state.down)} is down)"
    return " (late, since its etcd leads)" if turn.state.leads else ""


def _merged(forecasts: Sequence[Forecast]) -> Forecast | None:
    if not forecasts:
        return None
    moves, strands = ([pod for each in forecasts for pod in getattr(each, name)] for name in ("moves", "strands"))
    return Forecast(moves, {pod: loss for each in forecasts for pod, loss in each.loses.items()}, strands, [], [])
