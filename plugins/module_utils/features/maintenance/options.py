"""The options of the step maintenance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Sequence

from ...engine.rollout_options import RolloutOptions

AUTO, ALWAYS, NEVER = REBOOT_CHOICES = "auto", "always", "never"


@dataclass(frozen=True)
class Options(RolloutOptions):
    # observe, gate, leave, reboot, return or close, in that order.
    step: str = ""
    reboot: str = AUTO
    has_tasks: bool = False
    # These go into the host's `Note`.
    request: str = ""
    round: str = ""
    tried: Sequence[str] = ()
    # For return: whether the work is done. Otherwise the host only goes back into service, and stays due.
    is_done: bool = False
