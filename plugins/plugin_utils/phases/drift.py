"""Compare one host with the inventory, for `check`. A failure is a finding too, so that the report still comes."""

from __future__ import annotations

from ...module_utils.config.components import APISERVER
from ...module_utils.config.findings import DRIFT, finding
from ...module_utils.records import Json
from ..driver.steps import Call, Link, has_failed
from ..settings.expected import Expected
from ..settings.host import HostSettings
from ..settings.timer import ExpectedTimer
from . import timer

_SHAPE = {"findings": [{"kind": str, "message": str}], "notes": [str]}


def is_needed(expected: Expected, checked: Json) -> bool:
    """Say whether there is anything to compare on a host. `checked` is its result of cert_check."""
    return not has_failed(checked) and bool(checked.get("has_timer") or expected.errors or expected.asked())


def compare(expected: Expected, own_timer: ExpectedTimer, host: HostSettings, checked: Json, link: Link) -> Json:
    """Return `findings` and `notes`. As a step's report, they have their secrets masked, which an error may quote."""
    found = _compare_settings(expected.asked(), checked, link)
    found["findings"] += [finding(DRIFT, link.host, uncompared(error)) for error in expected.errors]
    if checked.get("has_timer"):
        found["findings"] += timer.compare(own_timer, host, link)["findings"]
    return found


def _compare_settings(options: Json, checked: Json, link: Link) -> Json:
    if not options:
        return {"findings": [], "notes": []}
    if checked.get("shutdown_lacks") and APISERVER in options.get("flags", {}):
        # An API server that cannot drain has a finding of its own.
        options["flags"][APISERVER] = {**options["flags"][APISERVER], "graceful_shutdown": None}
    answer = link.call(Call("inventory_drift", options, shape=_SHAPE))
    if not has_failed(answer):
        return {key: answer[key] for key in _SHAPE}
    return {"findings": [finding(DRIFT, link.host, uncompared(str(answer.get("msg"))))], "notes": []}


def uncompared(error: str) -> str:
    cause = error.replace("Nothing was changed.", "").rstrip(". ")
    return f"The settings cannot be compared with the inventory: {cause}. Then check again."
