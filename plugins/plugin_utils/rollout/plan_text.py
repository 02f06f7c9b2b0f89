"""A roll's plan and its turns, in words. What several hosts share is said once, and whole."""

from __future__ import annotations

import re
from typing import Iterable, Mapping, Sequence, Tuple

from ...module_utils.config.flag_changes import Edit
from ...module_utils.config.secrets import texts
from ...module_utils.engine.outcome import Survey
from ..report.words import counted, printable, some, wrapped
from .drains import described
from .plan import Plan

# A turn's entries, each as a verb and its object.
Body = Tuple[Tuple[str, str], ...]
# Beyond this many kinds of workers, the plan only names the rest.
_WORKER_GROUPS = 5
_DATE = re.compile(r",? on [0-9]{4}-[0-9]{2}-[0-9]{2}")
_FOLDERS = re.compile(r"/[^\s,]*/")


def plan_lines(plan: Plan) -> list[str]:
    alone = [turn for turn in plan.turns if not turn.in_batch]
    bodies = {turn.host: (*(described(turn.drain) if turn.drain else ()), *_body(turn.survey)) for turn in plan.turns}
    lines = ["First, since etcd has no quorum, what is down is started on all hosts together."] if plan.revive else []
    shown: list[str] = []
    for number, turn in enumerate(alone, 1):
        heading = f"{number}. {turn.host}{_reason_for_place(turn.survey)}" + (" (the canary)" if turn.is_canary else "")
        lines += _entry(heading, bodies[turn.host], shown, bodies)
        shown.append(turn.host)
    return [*lines, *_batches(plan, bodies, shown)]


def _entry(heading: str, body: Body, shown: Sequence[str], bodies: Mapping[str, Body]) -> list[str]:
    """Refer to the earlier host that is most like this one, and give in full each verb's entries that differ."""

    def differing(host: str) -> list[str]:
        verbs = dict.fromkeys(verb for verb, _ in (*body, *bodies[host]))
        return [verb for verb in verbs if _with_verb(body, verb) != _with_verb(bodies[host], verb)]

    like = min(shown, key=lambda host: len(differing(host)), default="")
    whole = labelled(body)
    if not like:
        return [heading, *whole]
    own = labelled(each for verb in differing(like) for each in _with_verb(body, verb) or [(verb, "nothing")])
    if not own:
        return [f"{heading}: the same as {like}"]
    # A reference is harder to read than a few more lines.
    return [f"{heading}: the same as {like}, but instead", *own] if len(own) + 2 < len(whole) else [heading, *whole]


def _with_verb(body: Body, verb: str) -> list[tuple[str, str]]:
    return [each for each in body if each[0] == verb]


def _batches(plan: Plan, bodies: Mapping[str, Body], shown: Sequence[str]) -> list[str]:
    hosts_with: dict[Body, list[str]] = {}
    for turn in plan.turns:
        if turn.in_batch:
            hosts_with.setdefault(bodies[turn.host], []).append(turn.host)
    groups, lines = list(hosts_with.items()), []
    for body, hosts in groups[:_WORKER_GROUPS]:
        lines += _entry(f"Then, in batches: {some(hosts)}", body, shown, bodies)
    others = [host for _, hosts in groups[_WORKER_GROUPS:] for host in hosts]
    if others:
        lines.append(f"And {some(others)}. day2_plan_file has their turns.")
    return lines


def describe_turn(survey: Survey, past: bool = False) -> str:
    """Return a turn in a few words."""
    install, change, restart = ("installed", "changed", "restarted") if past else ("install", "change", "restart")
    edits = sum(map(len, survey.changes.values()))
    parts = [
        f"{install} {some(list(survey.why), 2)}" if survey.why else "",
        f"put back {counted(len(survey.put_back), 'file')}" if survey.put_back else "",
        f"{change} {counted(edits, 'setting')}" if edits else "",
        f"{'reloaded' if past else 'reload'} {', '.join(survey.reloaded)}" if survey.reloaded else "",
        f"{restart} {', '.join(survey.restarted)}" if survey.restarted else "",
        f"{'removed' if past else 'remove'} {some(survey.removed, 2)}" if survey.removed else "",
    ]
    return printable("; ".join(filter(None, parts)) or "no change for any process")


def describe_edit(edit: Edit) -> str:
    before, after = " ".join(texts(edit["before"])), " ".join(texts(edit["after"]))
    if edit["after"] is None:
        return f"no {edit['name']} (was {before})"
    return f"{edit['name']}={after}" + ("" if edit["before"] is None else f" (was {before})")


def _body(survey: Survey) -> Body:
    names_for: dict[str, list[str]] = {}
    for name, reason in survey.why.items():
        names_for.setdefault(_DATE.sub("", reason), []).append(name)
    entries = [("install", f"{', '.join(names)} ({reason})") for reason, names in names_for.items()]
    if survey.put_back:
        entries.append(("put back", _without_folders(", ".join(survey.put_back))))
    for name, edits in survey.changes.items():
        if edits:
            entries.append(("set", f"{name}: {', '.join(map(describe_edit, edits))}"))
    if survey.reloaded:
        entries.append(("reload", ", ".join(survey.reloaded)))
    reasons = {name: _without_folders(survey.reasons.get(name, "")) for name in survey.restarted}
    entries += [("restart", f"{name}: {reason}") for name, reason in reasons.items()]
    if survey.removed:
        entries.append(("remove", ", ".join(survey.removed)))
    return tuple(entries)


def _reason_for_place(survey: Survey) -> str:
    if survey.down:
        return f" (early, since {', '.join(survey.down)} is down)"
    if survey.interrupted:
        return " (early, since its last turn was cut short)"
    return " (late, since its etcd leads)" if survey.leads else ""


def _without_folders(text: str) -> str:
    return _FOLDERS.sub("", text)


def labelled(entries: Iterable[tuple[str, str]]) -> Sequence[str]:
    return [line for verb, text in entries for line in wrapped(text, f"   {verb:<10}", " " * 15)]
