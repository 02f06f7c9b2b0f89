"""What a restore tells the operator."""

from __future__ import annotations

from datetime import timedelta
from typing import Iterator

from ...module_utils.config.durations import span
from ...module_utils.features.restore.options import RestorePlan
from ...module_utils.records import Json
from ..report.words import counted, some
from . import versions
from .membership import Looks
from .plan import BEFORE_RETURN, EarlierRestore, Request, earlier_restore, left_out_names, left_out_text, may_serve


def plan_lines(request: Request, order: RestorePlan, looks: Looks) -> Iterator[str]:
    index = request.index
    yield f"The archive is undamaged. It is from {index['created']}, {span(timedelta(seconds=request.age))} ago."
    for name, cluster in order.clusters.items():
        hosts = ", ".join(host for host, look in looks.items() if name in look["members"])
        yield f"  {name} on {hosts} goes back to revision {cluster['revision']}, bumped by {cluster['bump']:,}."
    for name in sorted({name for look in looks.values() for name in look["members"]} - set(order.clusters)):
        yield f"  {name} stays as it is: the archive has nothing of it."
    yield from (f"  It lacks {each}." for each in index["lacks"])
    if "missing_keys" not in index:
        yield "  Whether its keys decrypt all of its data is unknown: its backup has not tested that."
    unknown = versions.uncompared(index, looks)
    if unknown:
        yield f"  Whether its data is too new for {some(unknown)} is unknown: a version cannot be read."
    if order.left_out:
        yield f"Left out: {left_out_text(order)}. {BEFORE_RETURN}."
    needless = [name for name in request.leave_out if name not in left_out_names(order)]
    if needless:
        yield f"day2_restore_leave_out has no effect on {some(needless)}: no member of that name is missing."
    if order.id != request.run:
        yield f"This run finishes the restore {order.id}. Data that it has put in place stays as it is now."
    if request.is_drill:
        yield from _needed_variables(request, order, looks)


def not_repeated_lines(earlier: EarlierRestore) -> Iterator[str]:
    yield (
        f"This archive has been restored already, at {earlier.time}, and the cluster has served since. The restore is"
        " not repeated, so later changes stay. To go back to the archive once more, set day2_force_restore."
    )
    if not earlier.is_done:
        yield f"This run finishes the restore {earlier.order.id}: only its checks are left."


def _needed_variables(request: Request, order: RestorePlan, looks: Looks) -> Iterator[str]:
    earlier, names = earlier_restore(request, looks), left_out_names(order)
    if earlier and earlier.is_serving:
        yield f"This archive was restored at {earlier.time}, so the restore itself needs day2_force_restore."
    if may_serve(looks):
        yield "etcd has a quorum, so the restore itself needs day2_restore_confirm."
    if not set(names) <= set(request.leave_out):
        yield f"The restore itself needs day2_restore_leave_out={','.join(names)}."
    if may_serve(looks) and not any(look.get("serves") for look in looks.values()):
        yield "What would be lost is unknown: no control-plane host can read etcd."


def loss_lines(lost: Json) -> Iterator[str]:
    total = counted(sum(each["count"] for each in lost.values()), "object")
    yield f"Would be lost: the changes to {total}. What has been deleted since would come back."
    for kind, each in lost.items():
        more = ["..."] if each["count"] > len(each["names"]) else []
        yield f"  {kind}: {each['count']:,} ({', '.join([*each['names'], *more])})"
