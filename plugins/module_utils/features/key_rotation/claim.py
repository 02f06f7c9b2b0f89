"""Decide which run may change this host's keys.

Nothing keeps a claim alive between tasks, so a dead run cannot be told from a slow one. The latest run therefore takes
over, and goes on from what the hosts have. The run that it displaces stops at its next step.
"""

from __future__ import annotations

import logging

from ...config.durations import utc_now
from ...engine import staging
from ...errors import Day2Error
from ...node.state import State
from .kind import KeyRotation, Options
from .names import CLAIM

log = logging.getLogger(__name__)

# Two runs that start together reach the hosts in different orders. Within these seconds, all hosts pick the same one.
_TIE = 60
_DISPLACED_KEPT = 20


def take(options: Options) -> None:
    """Claim this host, and drop what other runs have staged for its keys. The caller holds the host's lock."""
    state, run, now = options.host.state, options.run, int(utc_now().timestamp())
    require_not_displaced(options)
    claim = state.load(CLAIM)
    if claim.get("run") == run:
        return
    # A run's id begins with the time at which it started.
    if claim and claim["run"] > run and 0 <= now - claim["since"] < _TIE:
        raise _displaced_by(claim["run"])
    displaced = [*claim["displaced"], claim["run"]][-_DISPLACED_KEPT:] if claim else []
    log.debug("run %s claims this host's keys, after run %s", run, claim.get("run"))
    state.save({"run": run, "since": now, "displaced": displaced}, CLAIM)
    for stage in _stages_with_keys(state):
        others = [each for each in staging.load(state, stage).values() if each.topic != KeyRotation.name]
        staging.save(state, stage, others)


def is_ours(options: Options) -> bool:
    return options.host.state.load(CLAIM).get("run") == options.run


def has_staged_keys(state: State) -> bool:
    """Say whether a run's change of keys still waits for this host's turn."""
    return bool(_stages_with_keys(state))


def require_not_displaced(options: Options) -> None:
    claim = options.host.state.load(CLAIM)
    if options.run in claim.get("displaced", []):
        raise _displaced_by(claim["run"])


def _stages_with_keys(state: State) -> list[str]:
    stages = (name[: -len(".json")] for name in state.names("staged"))
    return [stage for stage in stages if any(c.topic == KeyRotation.name for c in staging.load(state, stage).values())]


def _displaced_by(run: str) -> Day2Error:
    return Day2Error(
        f"another run ({run}) has taken the rotation of keys over, so this one stops. Let that run end. If"
        " day2.kubeadm.check then shows that work is left, run this again"
    )
