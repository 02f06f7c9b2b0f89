"""Verify that a host would come back, by the files that it would load."""

from __future__ import annotations

from typing import Sequence

from ...checks import trial
from ...checks.verify import require_fit
from ...config.components import ETCDS, KUBELET
from ...engine.change import Feature
from ...errors import Day2Error
from ...node import marker, systemd
from ...node.host import Host
from ...node.journal import Journal
from . import system
from .note import Note
from .options import Options

# What day2_allow_unsafe_flags lists to reboot whatever the units and /etc/fstab say.
OVERRIDE = "boot-check"


def require_start(options: Options, before: Note, features: Sequence[Feature], warnings: list[str]) -> list[str]:
    """Raise unless the components would start again. Return those that have passed a trial start."""
    host, waived = options.host, options.allow_unsafe_flags
    marker.require_none(host.state)
    if Journal.unfinished(host.state):
        raise Day2Error("a turn was cut short here. Finish it first: run its playbook again")
    require_components(host, before)
    held = [name for name in (KUBELET, *ETCDS) if systemd.is_held(name)]
    if held:
        raise Day2Error(f"a restore or replace_member keeps {held[0]} stopped. Run that playbook again")
    checks = [feature.against_restart for feature in features]
    require_fit(options.access, host, list(host.components), waived=waived, extra_checks=checks)
    verdicts = trial.require_all_start(host, waived, before.tried)
    warnings += filter(None, verdicts.values())
    return [name for name, warning in verdicts.items() if not warning]


def require_components(host: Host, before: Note) -> None:
    gone = [name for name in before.components if name not in host.components]
    if gone:
        raise Day2Error(f"it no longer has the files of {', '.join(gone)}. Put those back")


def require_boot(options: Options, before: Note) -> None:
    """Raise if the system would hang at boot, or leave out a unit that runs now or ran `before`."""
    if OVERRIDE in options.allow_unsafe_flags:
        return
    units = dict.fromkeys([*before.units, *before.stopped, *system.vital_units()])
    problems = list(system.boot_problems(units, options.host.kubelet))
    if problems:
        advice = f"If you are sure that it comes up, list {OVERRIDE} in day2_allow_unsafe_flags"
        raise Day2Error(". ".join([*problems, advice]))
