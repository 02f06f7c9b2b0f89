"""Deal with the copies of old values that a rewrite leaves in etcd's history and files."""

from __future__ import annotations

import logging

from ...cluster.access import Access
from ...config.components import ETCDS
from ...errors import Day2Error
from ...records import Json
from .kind import Kind

log = logging.getLogger(__name__)

# Set in the host's record from the start of a rewrite, until etcd is defragmented or the operator is told to do so.
DEFRAG_DUE = "defrag_due"
_ELSEWHERE = (
    "Copies of the old values remain in each etcd member's write-ahead log (member/wal) until etcd replaces those"
    " files, in freed disk blocks, in any day2-old-* folder, and in earlier snapshots and archives. After a leak,"
    " change the Secrets themselves too."
)


def plan_defrag(kind: Kind) -> Json:
    """Say whether this run is to compact and defragment etcd. If that is due but unsafe, tell the operator how to."""
    if not kind.record.get(DEFRAG_DUE):
        return {"changed": False, "defragments": False}
    obstacle = _obstacle(kind.options.access, kind.options.etcd_hosts)
    log.debug("a defragmentation is due; obstacle: %s", obstacle)
    if not obstacle:
        return {"changed": False, "defragments": True}
    kind.remember(**{DEFRAG_DUE: False})
    advice = (
        f"etcd's history and database file still hold the old values, since {obstacle}. A member serves nothing while"
        " it is defragmented. When that is acceptable, run day2.kubeadm.defrag with day2_force_defrag=true."
    )
    return {"changed": False, "defragments": False, "warnings": [advice, _ELSEWHERE]}


def end_defrag(kind: Kind) -> Json:
    kind.remember(**{DEFRAG_DUE: False})
    return {"changed": False, "msg": "etcd's history and files no longer hold the old values", "warnings": [_ELSEWHERE]}


def _obstacle(access: Access, etcd_hosts: int) -> str | None:
    """Say why the members cannot all be defragmented without an outage, or return None."""
    main, events = map(access.etcd, ETCDS)
    if not main:
        return f"{access.host.name} has no valid certificate for etcd"
    for etcd in filter(None, (main, events)):
        try:
            members = etcd.survey_of_one_cluster()
        except Day2Error as error:
            return f"etcd's members cannot be listed ({error})"
        unfit = [each.label for each in members if each.error or each.learner]
        if unfit:
            return f"{', '.join(unfit)} is no healthy voter"
        if len(members) < 3:
            return "etcd has no spare member"
        if etcd_hosts < len(members):
            return f"this run reaches only {etcd_hosts} of etcd's {len(members)} members"
    return None
