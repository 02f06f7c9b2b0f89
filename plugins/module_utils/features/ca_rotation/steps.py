"""The steps of a CA's rotation that run on a host."""

from __future__ import annotations

from ...records import Json
from .create import create, extend
from .move import clean, move
from .observe import observe
from .options import Options
from .publish import publish, workloads

STEP = "ca_rotation"
STEPS = {step.__name__: step for step in (observe, create, extend, move, publish, workloads, clean)}


def run(options: Options) -> Json:
    return STEPS[options.step](options.host, options)
