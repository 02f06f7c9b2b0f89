"""Bring chosen objects from an archive into the running cluster."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.errors import Day2Error
from ...module_utils.features.objects import selectors
from ...module_utils.features.objects.plan import Plan
from ...module_utils.records import Json, record
from ..driver import diffs
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call
from ..phases import archive_copy
from ..restore import objects_text
from ..settings.archives import Archive
from ..settings.base import Settings, variable
from ..settings.rollout import Restart
from ..settings.variables import Variables


def _selectors(variables: Variables, name: str, is_required: bool) -> list[Json]:
    given = variables.raw(name)
    parsed = selectors.parse([] if given in (None, "") else given, name)
    if is_required and not parsed:
        raise Day2Error(f"{name} is empty. Say which objects are to come back, such as {selectors.EXAMPLE % name}")
    return [{key: value for key, value in each._asdict().items() if value} for each in parsed]


@dataclass(frozen=True)
class Objects(Settings):
    objects: list[Json] = variable("day2_objects", _selectors, True)
    skip_objects: list[Json] = variable("day2_skip_objects", _selectors, False)


def steps(run: Run) -> None:
    chosen = run.first(Objects).options()
    opened = archive_copy.open_for_host(run)
    host = opened.host
    options = run.settings(Restart)[host].options("timeout", "api_servers")

    select = opened.work(Call("restore_objects", {**options, **chosen, "step": "select"}))
    answer = run.call("Compare the archive's objects with the cluster", {host: select}, tolerate=Tolerate.NOTHING)[host]
    plan = record(Plan, answer["plan"])
    run.show_plan([*opened.lines, *objects_text.plan_lines(plan, lists_all=run.check_mode)])
    run.outcome.conclusion = objects_text.conclusion(plan)
    if not plan.create and not plan.complete:
        return

    if run.check_mode:
        run.outcome.changed = True
    else:
        run.outcome.next_step = "What has been created stays. Run the same command again to finish."
        create = Call("restore_objects", {**options, "step": "create", "sealed": answer["sealed"]}, prints=True)
        answer = run.call("Create the missing objects", {host: create}, tolerate=Tolerate.NOTHING)[host]
        run.outcome.conclusion = [*answer["notes"], *run.outcome.conclusion]
    if run.outcome.changed:
        run.once(diffs.predict, "objects", {host: ("", objects_text.diff(plan))})


OPERATION = Operation(
    steps,
    (Archive, Objects, Restart),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    needs_lockstep=True,
)
