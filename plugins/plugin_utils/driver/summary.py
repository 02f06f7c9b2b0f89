"""The one summary of a run, in words. Pure functions."""

from __future__ import annotations

import re
from typing import Iterator, Mapping, Sequence

from ..report.words import counted, printable, some, wrapped
from .outcome import HostError, Outcome

# An error says this of the step that has failed. Of the whole run, it may be untrue.
_UNCHANGED = re.compile(r"Nothing was changed(?: by it)?(?=\.)")
_ONLY_PREVIEWED = "Check mode: nothing was changed. Without --check, the run would do what is shown above."
NOTHING_DUE = "Nothing is due, and nothing was changed."


def after_success(run_id: str, outcome: Outcome, seconds: float, check_mode: bool) -> list[str]:
    if outcome.deferred:
        return [f"The turns of {some(outcome.deferred)} are left to the handler `day2 restart`."]
    if not outcome.changed and not outcome.done:
        return ["Nothing was changed." if outcome.left_due else NOTHING_DUE, *outcome.conclusion, *_left_due(outcome)]
    if check_mode:
        return [_ONLY_PREVIEWED, *outcome.conclusion, *_left_due(outcome)]
    return [
        f"Run {run_id} is done, after {seconds:.0f}s.",
        *_done(outcome),
        *outcome.conclusion,
        *_left_due(outcome),
        *_undo(run_id, outcome),
    ]


def after_batch(run_id: str, outcome: Outcome, hosts: Sequence[str], to_come: int) -> list[str]:
    """Under `serial` or the strategy free, the summary waits for the last host. That host may skip the role."""
    return [f"Finished with {some(hosts)}. {counted(to_come, 'more host')} of the play to go.", *_undo(run_id, outcome)]


def after_failure(
    run_id: str, outcome: Outcome, seconds: float, check_mode: bool, states: Sequence[str], may_limit: bool
) -> list[str]:
    """`states` say what the run has left on each host. With `may_limit`, the roll can do without a host."""
    where = f" on {some(list(outcome.errors))}" if outcome.errors else ""
    if outcome.has_stopped:
        stage = f" in {outcome.stages[-1].lower()}" if outcome.stages else ""
        lines = [f"Run {run_id} has failed{where}{stage}, after {seconds:.0f}s."]
    else:
        lines = [f"Run {run_id} has failed{where}, and has gone on without {_them(outcome.errors)}."]
    has_acted = bool(outcome.done) and not check_mode
    for text in errors(outcome):
        lines += (_UNCHANGED.sub("This step changed nothing", text) if has_acted else text).splitlines()
    if has_acted:
        lines += ["What this run has done:", *_done(outcome)]
    if states:
        lines += ["The hosts' journals say:", *(f"  {each}" for each in states)]
    if not outcome.has_stopped:
        return [*lines, *outcome.conclusion, f"Repair {some(list(outcome.errors))}, then run again."]
    if outcome.next_step:
        lines.append(outcome.next_step)
    elif outcome.errors and not outcome.has_turns and not outcome.has_plan and may_limit:
        lines.append("No turn was taken. Correct that, or leave a host out with --limit, and run again.")
    return lines


def after_reading(outcome: Outcome) -> list[str]:
    """Return the summary of a playbook that only reads, after it has failed on some hosts."""
    where = f" on {some(list(outcome.errors))}" if outcome.errors else ""
    return [f"This check has failed{where}.", *(line for text in errors(outcome) for line in text.splitlines())]


def errors(outcome: Outcome) -> Iterator[str]:
    """Yield each distinct error once, with the hosts that have it."""
    for first, *others in alike(outcome.errors):
        error = outcome.errors[first]
        also = f"\nThe same on {some(others)}." if others else ""
        yield f"{first}{' is unreachable' if error.is_unreachable else ''}: {error.message.rstrip()}{also}"
    if outcome.refusal:
        yield outcome.refusal


def alike(errors: Mapping[str, HostError]) -> list[list[str]]:
    """Group the hosts whose errors differ in nothing but the host's own name."""
    groups: dict[str, list[str]] = {}
    for host, error in errors.items():
        groups.setdefault(re.sub(rf"\b{re.escape(host)}\b", "", error.message), []).append(host)
    return list(groups.values())


def _done(outcome: Outcome) -> list[str]:
    subjects_of: dict[str, list[str]] = {}
    for subject, entries in outcome.done.items():
        subjects_of.setdefault(printable("; then ".join(each.rstrip(".") for each in entries)), []).append(subject)
    return [line for what, names in subjects_of.items() for line in wrapped(f"{some(names)}: {what}", "  ", "    ")]


def _left_due(outcome: Outcome) -> list[str]:
    if not outcome.left_due:
        return []
    return [f"Certificates of {some(outcome.left_due)} are still due. Their requests wait in day2_csr_dir."]


def _undo(run_id: str, outcome: Outcome) -> list[str]:
    return [outcome.undo.format(run=run_id)] if outcome.wrote and outcome.undo else []


def _them(hosts: Mapping[str, HostError]) -> str:
    return "that host" if len(hosts) == 1 else "those hosts"
