"""Bring chosen objects from an archive into the running cluster. No object leaves this host."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Sequence

from ...cluster import archive_copy
from ...engine.locking import exclusively
from ...engine.rollout_options import RolloutOptions
from ...errors import Day2Error
from ...node import keyring, marker
from ...node.room import require_room
from ...records import Json
from . import selectors, spool
from .catalog import Catalog
from .creation import Creation
from .selection import Selection

STEP = "restore_objects"
_MOST_REFUSALS = 20


@dataclass(frozen=True)
class Options(RolloutOptions):
    # select, and then create.
    step: str = ""
    # For select: the archive, as `archive_copy.opened` takes it, and the selectors.
    source: Json = field(default_factory=dict)
    objects: Sequence[Json] = ()
    skip_objects: Sequence[Json] = ()
    # For create: the spool's key, in the envelope that select has returned.
    sealed: str = ""


def run(options: Options) -> Json:
    return {"select": _select, "create": _create}[options.step](options)


def _select(options: Options) -> Json:
    """Return the plan. Unless this is check mode, spool the objects that it names."""
    try:
        marker.require_none(options.host.state)
        wanted = selectors.parse(options.objects, "day2_objects")
        skips = selectors.parse(options.skip_objects, "day2_skip_objects")
        live = options.access.ready_api()
        with archive_copy.opened(options.host, options.source) as copy:
            catalog = Catalog(copy.api)
            selection = Selection(catalog, live, catalog.match(wanted, skips), skips)
            selection.decide()
            _require_no_refusal(selection.refusals)
            sealed = "" if options.check_mode else _spool(options, selection)
    except Day2Error as error:
        raise Day2Error(f"{_sentence(error)}\nNothing was changed.") from None
    return {"changed": False, "plan": vars(selection.plan), "sealed": sealed}


def _require_no_refusal(refusals: dict[str, str]) -> None:
    if not refusals:
        return
    lines = [f"  {label}: {reason}." for label, reason in refusals.items()]
    more = [f"  and {len(lines) - _MOST_REFUSALS} more"] if len(lines) > _MOST_REFUSALS else []
    advice = "Correct that, or list in day2_skip_objects what you can do without, and run again."
    raise Day2Error("\n".join(["These cannot be restored:", *lines[:_MOST_REFUSALS], *more, advice]))


def _spool(options: Options, selection: Selection) -> str:
    """Replace what an earlier run has left with this run's objects, and return their sealed key, if there are any."""
    state, plan, patience = options.host.state, selection.plan, 4 * options.seconds("timeout")
    if state.names(spool.FOLDER):
        with state.locked(patience):
            spool.remove(state)
    if not plan.create and not plan.complete:
        return ""
    # The spool is in base64.
    require_room(options.host, [(state.folder, selection.size * 4 // 3)])
    host_key = keyring.public_key(state)
    with state.locked(patience):
        spool.remove(state)
        try:
            return spool.write(state, selection.entries(), host_key)
        except (Day2Error, OSError):
            spool.remove(state)
            raise


def _create(options: Options) -> Json:
    state = options.host.state
    with exclusively(options, options.access):
        entries = spool.Spool(state, options.sealed)
        creation = Creation(options.access.ready_api(), options.seconds("timeout"))
        try:
            marker.require_none(state)
            creation.run(entries)
        except Day2Error as error:
            advice = "Correct the cause, or list in day2_skip_objects what you can do without."
            lines = [_sentence(error), f"This run has {_done(creation)}.", *creation.notes, advice]
            raise Day2Error("\n".join(lines), changed=creation.has_written) from None
        finally:
            spool.remove(state)
    return {"changed": creation.has_written, "msg": _done(creation), "notes": creation.notes}


def _done(creation: Creation) -> str:
    earlier = f", and completed {creation.completed:,} of an earlier run" if creation.completed else ""
    return f"created {creation.created:,} object{'' if creation.created == 1 else 's'}{earlier}"


def _sentence(error: Day2Error) -> str:
    return str(error) if str(error).endswith((".", "?")) else f"{error}."
