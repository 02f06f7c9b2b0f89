"""Stage a component's desired config for its host's turn."""

from __future__ import annotations

import logging
from typing import Sequence

from ..errors import Day2Error
from ..node import secret_flags
from ..records import Json
from . import staging, survey
from .change import DesiredConfig, Feature, writes_of
from .host_options import HostOptions
from .host_plan import render_all
from .outcome import Outcome

log = logging.getLogger(__name__)


def stage_desired_config(
    options: HostOptions, desired: DesiredConfig, features: Sequence[Feature]
) -> tuple[Outcome, Json]:
    """Try the desired config on the host as it will be, so that a refusal comes before any turn, and stage it.

    Return the outcome, and the pending config by component. Check mode stages nothing, so its turn must be given that.
    """
    host, stage, name = options.host, options.stage_name, desired.component
    waiting = staging.desired_configs(host.state, stage)
    earlier = [each for each in waiting if each.component == name]
    try:
        view = host.as_it_will_be(writes_of(staging.load(host.state, stage).values()))
        change = render_all(view, [*earlier, desired], features)[-1]
    except Day2Error as error:
        advice = f" {staging.how_to_drop_desired_configs(host.state, stage)}" if earlier else ""
        raise Day2Error(f"{str(error).rstrip('.')}. Nothing was changed.{advice}") from None
    log.debug("the desired config of %s would write %s", name, [write.path for write in change.writes])
    if change.writes and not options.check_mode:
        secret_flags.remember(host.state, options.secret_flags)
        staging.save_desired_configs(host.state, stage, [*waiting, desired], options.secrets)
    outcome = Outcome(
        changed=bool(change.writes),
        changes={name: list(change.edits)},
        lasting={name: change.lasting},
        node_name=host.node_name,
        warnings=list(change.warnings),
        diff=survey.diff(host, [change]),
    )
    return outcome, {name: desired.wanted} if change.writes or earlier else {}
