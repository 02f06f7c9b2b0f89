"""The steps of a CA's rotation that run on a host."""

from __future__ import annotations

from typing import Any

from ...node.host import Host
from .create import create, extend
from .look import look
from .move import clean, move
from .publish import publish

STEPS = {step.__name__: step for step in (look, create, extend, move, publish, clean)}


def run(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    return STEPS[options["step"]](Host.from_options(options), options, check_mode)
