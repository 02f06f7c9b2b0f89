"""Run a step of a host's maintenance, with the checks that other features add. No feature may import another."""

from __future__ import annotations

from .features.maintenance import steps
from .features.maintenance.options import Options
from .records import Json
from .turns import FEATURES

STEP = "maintenance"


def run(options: Options) -> Json:
    return steps.run(options, FEATURES)
