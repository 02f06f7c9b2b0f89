"""Create the spooled objects in the running cluster, stage by stage, and give them their owners."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, Iterable

from ... import clock, progress
from ...clients import http
from ...clients.kube import Api
from ...errors import Day2Error
from ...records import Json
from . import bodies, kinds, volumes, writes
from .kinds import ACCOUNT, NAMESPACE, VOLUME, Stage
from .spool import Entry
from .writes import Rejected

# For how long a plain refusal is tried again. A new quota, account or kind takes a moment to reach admission.
_GRACE = 15
_MOST_ERRORS = 10


class Creation:
    def __init__(self, api: Api, timeout: float) -> None:
        """`timeout` is how long to wait for a webhook or a CustomResourceDefinition."""
        self._api, self._timeout = api, timeout
        # What may carry the annotation PENDING, without its body.
        self._pending: dict[str, Entry] = {}
        self._established: set[str] = set()
        self.created = self.completed = 0
        self.has_written = False
        # What has turned out otherwise than the plan said.
        self.notes: list[str] = []

    def run(self, entries: Iterable[Entry]) -> None:
        """Raise Day2Error if an object cannot be created. `entries` is read several times."""
        for stage in Stage:
            self._until_done(entries, self._create, stage)
        self._until_done(list(self._pending.values()), self._complete)

    def _until_done(self, entries: Iterable[Entry], write: Callable[[Entry], None], stage: int = 0) -> None:
        """Write each entry of a stage, or else all. Those that are rejected get more tries, after the others."""
        done: set[str] = set()
        progressed_at = clock.now()
        while True:
            errors, is_temporary = [], True
            with http.kept_open():
                for entry in (each for each in entries if stage in (0, each.stage) and each.path not in done):
                    try:
                        write(entry)
                    except Rejected as error:
                        errors.append(f"{entry.label}: {error}")
                        is_temporary &= error.is_temporary
                    else:
                        done.add(entry.path)
                        progressed_at = clock.now()
            if not errors:
                return
            if clock.now() - progressed_at > (self._timeout if is_temporary else min(_GRACE, self._timeout)):
                more = [f"and {len(errors) - _MOST_ERRORS} more"] if len(errors) > _MOST_ERRORS else []
                raise Day2Error("\n  ".join(["These cannot be written:", *errors[:_MOST_ERRORS], *more]))
            progress.waiting_for(f"the API server to take {errors[0]}")
            clock.sleep(2)

    def _create(self, entry: Entry) -> None:
        references = self._references(entry)
        is_pending = entry.kind == NAMESPACE or len(references) < len(entry.owners)
        is_new = not entry.exists and self._post(entry, [] if is_pending else references, is_pending)
        if not is_new and self._is_default_account_of_a_new_namespace(entry):
            self._fill_in(entry)
        elif not is_new and not entry.exists:
            self.notes.append(f"{entry.label} has appeared meanwhile, and is left as it is.")
        if is_pending or not is_new:
            self._pending[entry.path] = replace(entry, body={})

    def _post(self, entry: Entry, references: list[Json], is_pending: bool) -> bool:
        metadata, addresses = entry.body["metadata"], bodies.addresses_of(entry.kind, entry.body)
        if references:
            metadata["ownerReferences"] = references
        if is_pending:
            metadata["annotations"] = {**metadata.get("annotations", {}), bodies.PENDING: "true"}
        self._wait_until_established(entry.definition)
        self._reserve_volume(entry)
        if not writes.create(self._api, entry.kind, entry.collection, entry.body):
            return False
        self.created += 1
        self.has_written = True
        lost = sorted(addresses - bodies.addresses_of(entry.kind, entry.body))
        self.notes += [f"{entry.label} could not keep its {each}, and has a new one." for each in lost]
        return True

    def _wait_until_established(self, definition: str) -> None:
        def is_established() -> bool:
            return "Established" in kinds.conditions_of(self._api.get(definition) or {})

        if not definition or definition in self._established:
            return
        label = f"the CustomResourceDefinition {definition.rpartition('/')[2]}"
        progress.waiting_for(f"{label} to be established")
        if not clock.until(is_established, self._timeout, 0.5):
            raise Day2Error(f"After {self._timeout:.0f}s, {label} is not established. Its status says why.")
        self._established.add(definition)

    def _reserve_volume(self, entry: Entry) -> None:
        """Point a claim's volume at the claim's name. The volume is judged afresh, since the plan may be old."""
        name = bodies.volume_of(entry.kind, entry.body)
        if not name or self._api.get(entry.path):
            return
        volume = self._api.get(volumes.PATH.format(name))
        reason = volumes.refusal_reason(volume, name, entry.body)
        if reason or not volume:
            raise Rejected(str(reason))
        changes = volumes.reservation(volume, entry.body)
        if changes:
            self._patch(VOLUME, volumes.PATH.format(name), changes)

    def _is_default_account_of_a_new_namespace(self, entry: Entry) -> bool:
        metadata = entry.body["metadata"]
        if (entry.kind, metadata["name"]) != (ACCOUNT, "default"):
            return False
        return bodies.is_pending(self._api.get(f"/api/v1/namespaces/{metadata['namespace']}"))

    def _fill_in(self, entry: Entry) -> None:
        """Give the archived fields to an account that the controller-manager has made before we could."""
        metadata = {key: value for key, value in entry.body["metadata"].items() if key in ("labels", "annotations")}
        self._patch(entry.kind, entry.path, {**entry.body, "metadata": metadata})
        if entry.exists:
            self.completed += 1
        else:
            self.created += 1

    def _complete(self, entry: Entry) -> None:
        """Give a pending object its owners, and take its annotation off."""
        live = self._api.get(entry.path)
        if not live or not bodies.is_pending(live):
            return
        references, lost = list(live["metadata"].get("ownerReferences") or []), []
        for owner in entry.owners:
            wanted = self._reference(owner)
            if wanted and any(each["uid"] == wanted["uid"] for each in references):
                continue
            if not wanted or (wanted.get("controller") and any(each.get("controller") for each in references)):
                lost.append(f"{entry.label} lacks its owner {owner['label']}, which is gone or has been replaced.")
            else:
                references.append(wanted)
        metadata = {
            "resourceVersion": live["metadata"]["resourceVersion"],
            "annotations": {bodies.PENDING: None},
            "ownerReferences": references or None,
        }
        self._patch(entry.kind, entry.path, {"metadata": metadata})
        self.notes += lost
        self.completed += entry.exists

    def _references(self, entry: Entry) -> list[Json]:
        return [each for each in map(self._reference, entry.owners) if each]

    def _reference(self, owner: Json) -> Json | None:
        """Return the reference with the uid that the owner has now, or None if the owner does not exist."""
        live = self._api.get(owner["path"])
        if not live or bodies.is_being_deleted(live):
            return None
        return {**owner["reference"], "uid": live["metadata"]["uid"]}

    def _patch(self, kind: str, path: str, changes: Json) -> None:
        writes.patch(self._api, kind, path, changes)
        self.has_written = True
