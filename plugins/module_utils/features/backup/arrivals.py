"""Remember the last archive that this host has made and the controller has received, for the playbook check."""

from __future__ import annotations

import logging

from ...cluster import contents
from ...cluster.access import Access
from ...errors import Day2Error
from ...node.state import State
from ...records import Json

log = logging.getLogger(__name__)

_NOTE = "last_backup.json"


def note(state: State, name: str) -> None:
    state.save({"name": name}, _NOTE)


def describe(access: Access, with_uid: bool) -> Json:
    """Return that archive's `name` and the cluster's `uid`, either of which may be empty, or else an `error`."""
    host = access.host
    try:
        uid = contents.cluster_uid(access) if with_uid and host.live else ""
        return {"name": host.state.load(_NOTE).get("name", ""), "uid": uid or contents.remembered_uid(host.state)}
    except Day2Error as error:
        log.debug("the last archive is unknown: %s", error)
        return {"error": str(error)}
