"""The text that a restore shows the operator."""

from __future__ import annotations

from datetime import timedelta
from typing import Iterator

from ...module_utils.config.durations import span
from ...module_utils.features.restore.options import RestorePlan
from ..report.words import some
from . import versions
from .membership import Reports
from .plan import BEFORE_RETURN, EarlierRestore, Request, earlier_restore, left_out_names, left_out_text, may_serve


def plan_lines(request: Request, plan: RestorePlan, reports: Reports) -> Iterator[str]:
    """Describe the archive, and what the restore will do."""
    index = request.index
    yield f"The archive is undamaged. It is from {index['created']}, {span(timedelta(seconds=request.age))} ago."
    for name, cluster in plan.clusters.items():
        hosts = ", ".join(host for host, report in reports.items() if name in report["members"])
        yield f"  {name} on {hosts} goes back to revision {cluster['revision']}, bumped by {cluster['bump']:,}."
    for name in sorted({name for report in reports.values() for name in report["members"]} - set(plan.clusters)):
        yield f"  {name} stays as it is: the archive has nothing of it."
    yield from (f"  It lacks {each}." for each in index["lacks"])
    if "missing_keys" not in index:
        yield "  Whether its keys decrypt all of its data is unknown: its backup has not tested that."
    unknown = versions.uncompared(index, reports)
    if unknown:
        yield f"  Whether its data is too new for {some(unknown)} is unknown: a version cannot be read."
    if plan.left_out:
        yield f"Left out: {left_out_text(plan)}. {BEFORE_RETURN}."
    needless = [name for name in request.leave_out if name not in left_out_names(plan)]
    if needless:
        yield f"day2_restore_leave_out has no effect on {some(needless)}: no member of that name is missing."
    if plan.id != request.run:
        yield f"This run finishes the restore {plan.id}. Data that it has put in place stays as it is now."
    if request.is_drill:
        yield from _needed_variables(request, plan, reports)


def not_repeated_lines(earlier: EarlierRestore) -> Iterator[str]:
    """Explain why an archive that has been restored is not restored again."""
    yield (
        f"This archive has been restored already, at {earlier.time}, and the cluster has served since. The restore is"
        " not repeated, so later changes stay. To go back to the archive once more, set day2_force_restore."
    )
    if not earlier.is_done:
        yield f"This run finishes the restore {earlier.plan.id}: only its checks are left."


def _needed_variables(request: Request, plan: RestorePlan, reports: Reports) -> Iterator[str]:
    """Name the variables that the real restore will need after a run with --check."""
    earlier, names = earlier_restore(request, reports), left_out_names(plan)
    if earlier and earlier.is_serving:
        yield f"This archive was restored at {earlier.time}, so the restore itself needs day2_force_restore."
    if may_serve(reports):
        yield "etcd has a quorum, so the restore itself needs day2_restore_confirm."
    if not set(names) <= set(request.leave_out):
        yield f"The restore itself needs day2_restore_leave_out={','.join(names)}."
    if may_serve(reports) and not any(report.get("serves") for report in reports.values()):
        yield "What would be lost is unknown: no control-plane host can read etcd."
