"""A roll in words: its plan, each turn, and what came of it."""

from __future__ import annotations

import json
import re
import textwrap
from typing import Iterable, Mapping, Sequence

from ...module_utils.config.flag_changes import Edit
from ...module_utils.config.secrets import texts
from ...module_utils.engine.outcome import Survey
from ...module_utils.records import Json
from ..report.words import counted, printable, some
from .plan import Plan, Turn

WIDTH = 120
# With these, three hosts whose turns all differ fit 40 lines.
_CHANGE_LINES, _WORKER_GROUPS = 6, 5
_DATE = re.compile(r",? on [0-9]{4}-[0-9]{2}-[0-9]{2}")
_FOLDERS = re.compile(r"/[^\s,]*/")


def entry(turn: Turn) -> Json:
    """As day2_plan_file has it."""
    survey = turn.survey
    return {
        "host": turn.host,
        "changes": [
            *(f"{name}: {reason}" for name, reason in survey.why.items()),
            *(f"{name}: {_edit(edit)}" for name, edits in survey.changes.items() for edit in edits),
            *(f"{path}: put back" for path in survey.put_back),
        ],
        "restarts": [{"component": name, "reason": survey.reasons.get(name, "")} for name in survey.restarted],
        **({"reloads": survey.reloaded} if survey.reloaded else {}),
    }


def plan_json(run: str, entries: Sequence[Json]) -> str:
    return json.dumps({"format": 1, "run": run, "turns": entries}, indent=2) + "\n"


def plan_lines(plan: Plan, run: str, check_mode: bool) -> list[str]:
    if not plan.turns:
        return ["Nothing is due: no host needs a turn."]
    lines = [f"Plan of run {run}" + (" (check mode: nothing is changed)" if check_mode else "")]
    lines += ["First, since etcd has no quorum, what is down is started on all hosts together."] * plan.revive
    firsts: dict[str, str] = {}
    batches: dict[str, list[str]] = {}
    for number, turn in enumerate(plan.turns, 1):
        body = "\n".join(_body(turn.survey))
        if turn.in_batch:
            batches.setdefault(body, []).append(turn.host)
        elif firsts.setdefault(body, turn.host) != turn.host:
            lines.append(f"{number}. {turn.host}: the same as {firsts[body]}")
        else:
            remarks = _standing(turn.survey) + " (the canary)" * turn.is_canary
            lines += [f"{number}. {turn.host}{remarks}", *body.splitlines()]
    groups = list(batches.items())
    for body, hosts in groups[:_WORKER_GROUPS]:
        lines += [f"Then, in batches: {some(hosts)}", *body.splitlines()]
    others = [host for _, hosts in groups[_WORKER_GROUPS:] for host in hosts]
    return lines + [f"And {some(others)}. day2_plan_file has their turns."] * bool(others)


def task(survey: Survey, past: bool = False) -> str:
    """A turn in a few words."""
    install, change, restart = ("installed", "changed", "restarted") if past else ("install", "change", "restart")
    edits = sum(map(len, survey.changes.values()))
    parts = [
        f"{install} {some(list(survey.why), 2)}" if survey.why else "",
        f"put back {counted(len(survey.put_back), 'file')}" if survey.put_back else "",
        f"{change} {counted(edits, 'setting')}" if edits else "",
        f"{'reloaded' if past else 'reload'} {', '.join(survey.reloaded)}" if survey.reloaded else "",
        f"{restart} {', '.join(survey.restarted)}" if survey.restarted else "",
    ]
    return printable("; ".join(filter(None, parts)) or "no change for any process")


def summary(run: str, done: Mapping[str, str], seconds: float, undo: str) -> list[str]:
    """`done` is what each host's turn did."""
    hosts_of: dict[str, list[str]] = {}
    for host, what in done.items():
        hosts_of.setdefault(what, []).append(host)
    lines = [line for what, hosts in hosts_of.items() for line in _wrapped(f"{some(hosts)}: {what}", "  ", "    ")]
    return [f"Run {run} is done, after {seconds:.0f}s.", *lines, *filter(None, [undo])]


def _body(survey: Survey) -> list[str]:
    names_for: dict[str, list[str]] = {}
    for name, reason in survey.why.items():
        names_for.setdefault(_DATE.sub("", reason), []).append(name)
    changes = [
        *_labelled("install", (f"{', '.join(names)} ({reason})" for reason, names in names_for.items())),
        *_labelled("put back", [_short(", ".join(survey.put_back))] if survey.put_back else []),
        *_labelled("set", (f"{name}: {', '.join(map(_edit, each))}" for name, each in survey.changes.items() if each)),
    ]
    if len(changes) > _CHANGE_LINES + 1:
        changes[_CHANGE_LINES:] = [f"{'':13}and more, which --diff and day2_plan_file show"]
    reasons = (f"{name}: {_short(survey.reasons.get(name, ''))}" for name in survey.restarted)
    restarts = (textwrap.shorten(each, WIDTH - 13, placeholder=" ...", break_on_hyphens=False) for each in reasons)
    changes += _labelled("reload", [", ".join(survey.reloaded)] if survey.reloaded else [])
    return [*changes, *_labelled("restart", restarts)]


def _standing(survey: Survey) -> str:
    if survey.down:
        return f" (early, since {', '.join(survey.down)} is down)"
    if survey.interrupted:
        return " (early, since its last turn was cut short)"
    return " (late, since its etcd leads)" if survey.leads else ""


def _edit(edit: Edit) -> str:
    before, after = " ".join(texts(edit["before"])), " ".join(texts(edit["after"]))
    if edit["after"] is None:
        return f"no {edit['name']} (was {before})"
    return f"{edit['name']}={after}" + ("" if edit["before"] is None else f" (was {before})")


def _short(text: str) -> str:
    return _FOLDERS.sub("", text)


def _labelled(label: str, entries: Iterable[str]) -> list[str]:
    return [line for text in entries for line in _wrapped(text, f"   {label:<10}", " " * 15)]


def _wrapped(text: str, first: str, others: str) -> Sequence[str]:
    return textwrap.wrap(printable(text), WIDTH, initial_indent=first, subsequent_indent=others, break_on_hyphens=False)
