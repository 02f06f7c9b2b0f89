"""The plan as JSON, for day2_plan_file, set_stats and the hooks."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Sequence

from ...module_utils.errors import Day2Error
from ...module_utils.features.drain.forecast import Forecast
from ...module_utils.node import files
from ...module_utils.records import Json
from ..driver.steps import Controller
from ..run_state import RunState
from .plan import Turn
from .plan_text import describe_edit


@dataclass
class _Planned:
    """The turns of all rolls, roles and batches of this run, by the roll that has them."""

    turns: dict[str, list[Json]] = field(default_factory=dict)


def entry(turn: Turn) -> Json:
    survey = turn.survey
    return {
        "host": turn.host,
        "changes": [
            *(f"{name}: {reason}" for name, reason in survey.why.items()),
            *(f"{name}: {describe_edit(edit)}" for name, edits in survey.changes.items() for edit in edits),
            *(f"{path}: put back" for path in survey.put_back),
            *(f"{path}: removed" for path in survey.removed),
        ],
        "restarts": [{"component": name, "reason": survey.reasons.get(name, "")} for name in survey.restarted],
        **({"reloads": survey.reloaded} if survey.reloaded else {}),
        **drain_entry(turn.drain),
    }


def drain_entry(forecast: Forecast | None) -> Json:
    return {"drain": {key: getattr(forecast, key) for key in ("moves", "strands", "loses")}} if forecast else {}


def document(state: RunState) -> Json:
    turns = [each for entries in state.read(_Planned).turns.values() for each in entries]
    return {"format": 1, "run": state.identity.run_id, "turns": turns}


def add(controller: Controller, roll: str, entries: Sequence[Json], path: str) -> None:
    """Add a roll's turns to the run's plan, in place of any that were foreseen for that roll, and write the file."""
    with controller.state.held(_Planned) as planned:
        planned.turns[roll] = list(entries)
    try:
        if path:
            text = json.dumps(document(controller.state), indent=2) + "\n"
            files.place(files.write_to(path, text.encode(), 0o644))
    except OSError as error:
        raise Day2Error(f"day2_plan_file ({path}) cannot be written: {error.strerror}. Nothing was changed.") from None
