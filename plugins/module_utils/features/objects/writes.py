"""Write objects to the running cluster, with errors that quote nothing of a Secret."""

from __future__ import annotations

import logging
import re

from ... import progress
from ...clients.http import Reply
from ...clients.kube import Api
from ...errors import Day2Error
from ...records import Json
from . import bodies
from .kinds import SECRET

log = logging.getLogger(__name__)

# Admission webhooks may take 30 s, and the API server gives up after 60.
_TIMEOUT = 65
_ANY_ERROR = range(400, 600)
_MERGE = {"Content-Type": "application/merge-patch+json"}


class Rejected(Day2Error):
    """The API server has not taken a write."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        # Such as a webhook that does not answer yet.
        self.is_temporary = status == 429 or status >= 500


def create(api: Api, kind: str, collection: str, body: Json, dry_run: bool = False) -> bool:
    """Create an object, and return False if it exists. A Service's `body` loses the addresses that are refused."""
    if not dry_run:
        log.debug("creating %s/%s", collection, body["metadata"]["name"], extra=progress.CHANGE)
    while True:
        reply = api.ask("POST", collection + "?dryRun=All" * dry_run, body, _TIMEOUT, also=_ANY_ERROR)
        refused = _refused_addresses(kind, body, reply)
        if not refused:
            break
        bodies.give_up(body, refused)
    if reply.json.get("reason") == "AlreadyExists" and reply.status == 409:
        return False
    _require_success(kind, reply)
    return True


def patch(api: Api, kind: str, path: str, changes: Json) -> None:
    """Apply a merge patch. With a resourceVersion in it, it is rejected if the object has changed since."""
    _require_success(kind, api.ask("PATCH", path, changes, _TIMEOUT, _MERGE, also=_ANY_ERROR))


def _refused_addresses(kind: str, body: Json, reply: Reply) -> set[str]:
    """Return the addresses of a Service that are in use, or lie outside today's ranges."""
    refused: set[str] = set()
    held = bodies.addresses_of(kind, body)
    for field in _invalid_fields(reply) if held else []:
        port = re.fullmatch(r"spec\.ports\[(\d+)\]\.nodePort", field)
        if port:
            refused.add(f"node port {body['spec']['ports'][int(port[1])].get('nodePort')}")
        elif field.startswith("spec.clusterIP"):
            refused.update(each for each in held if each.startswith("cluster IP"))
    return refused & held


def _invalid_fields(reply: Reply) -> list[str]:
    causes = (reply.json.get("details") or {}).get("causes") or [] if reply.status == 422 else []
    return list(dict.fromkeys(each["field"] for each in causes if each.get("field")))


def _require_success(kind: str, reply: Reply) -> None:
    if reply.status < 300:
        return
    # The server's message quotes invalid values, and a webhook's may quote anything.
    fields, text = _invalid_fields(reply), reply.summary
    if fields:
        text = f"HTTP {reply.status}: invalid {', '.join(fields)}"
    elif kind == SECRET:
        source = re.search(r"""(?:webhook|ValidatingAdmissionPolicy) ["'][\w.-]+["']|exceeded quota""", text)
        text = f"HTTP {reply.status}" + (f": {source[0]}" if source else "")
    raise Rejected(f"the API server answers {text}", reply.status)
