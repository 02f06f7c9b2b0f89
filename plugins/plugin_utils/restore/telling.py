"""What a restore tells the operator."""

from __future__ import annotations

from datetime import timedelta
from typing import Iterator

from ...module_utils.config.durations import span
from ...module_utils.features.restore.options import Order
from ...module_utils.records import Json
from ..report.words import counted
from .plan import Looks, Request, may_serve


def plan_lines(request: Request, order: Order, looks: Looks) -> Iterator[str]:
    index = request.index
    yield f"The archive is whole. It is from {index['created']}, {span(timedelta(seconds=request.age))} ago."
    for name, cluster in order.clusters.items():
        hosts = ", ".join(host for host, look in looks.items() if name in look["members"])
        yield f"  {name} on {hosts} goes back to revision {cluster['revision']}, bumped by {cluster['bump']:,}."
    for name in sorted({name for look in looks.values() for name in look["members"]} - set(order.clusters)):
        yield f"  {name} stays as it is: the archive has nothing of it."
    yield from (f"  It lacks {each}." for each in index["lacks"])
    if order.id != request.run:
        yield f"This run finishes the restore {order.id}."
    if request.is_drill and may_serve(looks):
        yield "etcd has a quorum, so the restore itself needs day2_restore_confirm."


def loss_lines(lost: Json) -> Iterator[str]:
    total = counted(sum(each["count"] for each in lost.values()), "object")
    yield f"Would be lost: the changes to {total}. What has been deleted since would come back."
    for kind, each in lost.items():
        more = ["..."] if each["count"] > len(each["names"]) else []
        yield f"  {kind}: {each['count']:,} ({', '.join([*each['names'], *more])})"
