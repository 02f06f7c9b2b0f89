"""Stage a wish for its host's turn."""

from __future__ import annotations

from typing import Sequence

from ..errors import Day2Error
from ..node import secret_flags
from ..records import Json
from . import staging, survey
from .agenda import granted
from .call import Call
from .change import Feature, Wish, writes_of
from .outcome import Outcome


def stage_wish(call: Call, wish: Wish, features: Sequence[Feature]) -> tuple[Outcome, Json]:
    """It is tried on the host as that will be, so that a refusal comes before any turn.

    Also returns what waits now, as a turn in check mode must be told it.
    """
    host, stage, name = call.host, call.stage_name, wish.component
    waiting = staging.wishes(host.state, stage)
    earlier = [each for each in waiting if each.component == name]
    try:
        view = host.in_prospect(writes_of(staging.load(host.state, stage).values()))
        change = granted(view, [*earlier, wish], features)[-1]
    except Day2Error as error:
        advice = f" {staging.how_to_drop_wishes(host.state, stage)}" if earlier else ""
        raise Day2Error(f"{str(error).rstrip('.')}. Nothing was changed.{advice}") from None
    if change.writes and not call.check_mode:
        secret_flags.remember(host.state, call.secret_flags)
        staging.save_wishes(host.state, stage, [*waiting, wish], call.secrets)
    outcome = Outcome(
        changed=bool(change.writes),
        changes={name: list(change.edits)},
        lasting={name: change.lasting},
        node_name=host.node_name,
        warnings=list(change.warnings),
        diff=survey.diff(host, [change]),
    )
    return outcome, {name: wish.wanted} if change.writes or earlier else {}
