"""Run a step of a restore, with the smoke tests that other features add. No feature may import another."""

from __future__ import annotations

from .features.restore import steps
from .features.restore.options import Options
from .records import Json
from .turns import FEATURES

STEP = "restore"


def run(options: Options) -> Json:
    return steps.run(options, [feature.smoke_tests for feature in FEATURES])
