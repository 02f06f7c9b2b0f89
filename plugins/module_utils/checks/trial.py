"""The trial start: run a component's real program once in a sandbox, with the flags and files that it will have.

A bad setting ends the program within its first moments. With good ones it soon has nothing to do but wait for etcd or
the API, which the sandbox does not have.
"""

from __future__ import annotations

import difflib
import logging
import re
from typing import Collection, NamedTuple, Sequence

from .. import clock, progress
from ..clients import http
from ..config.flag_tables import EXTERNAL_SIGNER
from ..errors import Day2Error
from ..node import launch, room, staleness
from ..node.files import Write
from ..node.host import Host
from ..node.logs import last_words
from ..node.sandbox import SCRATCH_BYTES, Started, Unavailable, was_cut_short

log = logging.getLogger(__name__)

# What day2_allow_unsafe_flags lists to do without the trial.
OVERRIDE = "trial-start"
_MEMORY = 384 << 20
# A program that has used less than this share of a processor for this many seconds has done all that it can.
_IDLE_SHARE, _IDLE_SECONDS = 0.1, 0.6
_LONGEST = 8
_NEEDS_NETWORK = re.compile("dial (tcp|udp|unix)|network is unreachable|cannot fetch cluster info")
_UNKNOWN_FLAG = re.compile(r"(?:unknown flag: |flag provided but not defined: )--?([\w.-]+)")


class _Verdict(NamedTuple):
    refusal: str = ""
    warning: str = ""


def require_start(
    host: Host, writes: Sequence[Write], names: Collection[str], waived: Collection[str], unmade: Collection[str] = ()
) -> list[str]:
    """Raise if one of these components would exit at its start, after these writes. Return warnings.

    `unmade` are the files that a preview has not made, and that the real run will.
    """
    return list(filter(None, _require(host, writes, names, waived, unmade, ()).values()))


def require_all_start(host: Host, waived: Collection[str], passed_before: Collection[str]) -> dict[str, str]:
    """Raise if a component would exit at its start, as the files are. Map each that was tried to its warning, or to "".

    If one has `passed_before`, the sandbox is known to suit it, and no failure is put down to that.
    """
    return _require(host, (), host.components, waived, (), passed_before)


def _require(
    host: Host,
    writes: Sequence[Write],
    names: Collection[str],
    waived: Collection[str],
    unmade: Collection[str],
    passed_before: Collection[str],
) -> dict[str, str]:
    def judge(name: str) -> _Verdict:
        return _judge(host, view, writes, name, unmade, name in passed_before)

    view = host.as_it_will_be(writes)
    due = [name for name in view.components if name in names]
    if not due or not host.live or OVERRIDE in waived:
        return {}
    progress.waiting_for(f"the trial start of {', '.join(due)}")
    at_once = max(1, room.spare_memory(host) // (_MEMORY + SCRATCH_BYTES))
    verdicts: list[_Verdict] = []
    for first in range(0, len(due), at_once):
        verdicts += http.in_parallel(judge, due[first:][:at_once])
    refusals = [each.refusal for each in verdicts if each.refusal]
    if refusals:
        advice = f"Correct that. If you are sure that the trial is wrong, list {OVERRIDE} in day2_allow_unsafe_flags"
        raise Day2Error(" ".join([*refusals, advice]))
    return {name: each.warning for name, each in zip(due, verdicts)}


def _judge(
    host: Host, view: Host, writes: Sequence[Write], name: str, unmade: Collection[str], has_passed: bool
) -> _Verdict:
    try:
        lacking = [path for path in view.components[name].loads() if path in unmade and not view.exists(path)]
        if lacking:
            raise Unavailable(f"only the real run makes {lacking[0]}")
        reason = _exit_reason(host, view, writes, name)
        may_be_sandbox = reason and not has_passed and _is_proved_outside(host, name)
        if may_be_sandbox and _exit_reason(host, host, [], name) == reason:
            raise Unavailable(f"even its present settings do not start in the sandbox ({reason})")
        if not reason and EXTERNAL_SIGNER in view.components[name].flags:
            raise Unavailable("it reads its files only once its token signer answers, which the sandbox cannot reach")
        hint = _suggestion(host, view, name, reason)
    except Unavailable as error:
        log.debug("%s has had no trial start: %s", name, error)
        return _Verdict(warning=f"{name} has had no trial start on {host.name}, since {error}.")
    log.debug("the trial start of %s has %s", name, "failed" if reason else "passed")
    return _Verdict(reason and f"{name} would not start on {host.name}. Its trial start ended with: {reason}.{hint}")


def _exit_reason(host: Host, view: Host, writes: Sequence[Write], name: str) -> str:
    """Return the words with which the program exits, or "" if it gets as far as a sandbox allows."""
    if room.spare_memory(host) < _MEMORY:
        raise Unavailable(f"the host has less than {_MEMORY >> 20} MiB of memory to spare")
    with launch.in_sandbox(host, view, writes, name, _MEMORY) as started:
        _wait_until_idle(started)
        if started.status is None:
            return ""
        if started.status == 0:
            return "exit status 0, as after --help or --version"
        output = started.output()
    if was_cut_short(started.status, output):
        raise Unavailable(f"it was killed, or needs more than {_MEMORY >> 20} MiB")
    reason = launch.without_secrets(view, name, last_words(output))
    return "" if _NEEDS_NETWORK.search(reason) else reason or f"exit status {started.status}"


def _wait_until_idle(started: Started) -> None:
    """Wait until the program exits or idles. Going by its work, and not by the clock, holds on a busy host too."""
    began = quiet_since = clock.now()
    used = 0.0
    while started.status is None:
        now, busy = clock.now(), started.busy_seconds()
        if busy - used > _IDLE_SHARE * _IDLE_SECONDS:
            quiet_since, used = now, busy
        elif now - quiet_since > _IDLE_SECONDS and not started.is_runnable():
            return
        if now - began > _LONGEST:
            raise Unavailable(f"it was still starting after {_LONGEST}s")
        clock.sleep(0.05)


def _is_proved_outside(host: Host, name: str) -> bool:
    """Say whether a failure with the files on disk is the sandbox's fault, or else nothing that this turn brings about.

    That holds if the running process has loaded those settings and that program, and if the component is down anyway.
    """
    component = host.components[name]
    process = component.process()
    if not process:
        return True
    if process.is_native and process.is_outdated:
        return False
    credentials = {each.path for each in component.references() if not each.document or each.is_kubeconfig}
    has_new_flags = component.drift(process) or component.flags_at_next_start != component.flags
    return not has_new_flags and set(staleness.changed_files(host, component, process)) <= credentials


def _suggestion(host: Host, view: Host, name: str, reason: str) -> str:
    """For a flag that the program does not know, name the one in its --help that is most alike."""
    unknown = _UNKNOWN_FLAG.search(reason)
    if not unknown:
        return ""
    with launch.in_sandbox(host, view, [], name, _MEMORY, args=["--help"]) as started:
        clock.until(lambda: started.status is not None, _LONGEST, 0.05)
        known = set(re.findall(r"(?m)^\s+(?:-\w, )?--([\w.-]+)", "\n".join(started.output())))
    return "".join(f" Did you mean --{each}?" for each in difflib.get_close_matches(unknown[1], known, 1, 0.7))
