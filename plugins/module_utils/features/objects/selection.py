"""Compare the chosen objects with the running cluster, and decide what to create. Nothing here writes."""

from __future__ import annotations

import functools
import json
from typing import Iterator, Sequence

from ... import progress
from ...clients.kube import Api
from ...records import Json
from . import bodies, kinds, volumes, writes
from .catalog import Catalog, Matches, Ref
from .kinds import ACCOUNT, ENDPOINTS, NAMESPACE, POD, SECRET, SERVICE, VOLUME, Stage
from .plan import Plan
from .selectors import Selector
from .spool import Entry


class Selection:
    """What one run is to do. It keeps no object in memory, and reads each from the archive when it is needed."""

    def __init__(self, catalog: Catalog, live: Api, matches: Matches, skips: Sequence[Selector]) -> None:
        self._catalog, self._live, self._matches, self._skips = catalog, live, matches, skips
        # What the cluster lacks, and what a run that was cut short has created and not completed.
        self._missing: set[Ref] = set()
        self._pending: set[Ref] = set()
        # By object, whether the cluster has it and is not deleting it. By kind, whether the cluster will serve it.
        self._presence: dict[Ref, bool] = {}
        self._served: dict[str, bool] = {}
        self._needed: set[Ref] = set()
        self.plan = Plan()
        # Why the run must not begin, by the label of an object or a kind.
        self.refusals: dict[str, str] = {}
        # The size of what is to be created, in bytes.
        self.size = 0

    def decide(self) -> None:
        """Fill in `plan`, `refusals` and `size`."""
        progress.waiting_for(f"{len(self._matches.chosen)} objects to be compared with the cluster")
        for ref in self._matches.chosen:
            self._compare(ref)
        self._add_owned_data()
        has_workloads = any(ref.kind in kinds.WORKLOADS for ref in self._missing)
        for ref in self._in_order():
            name = [self._catalog.short_kind(ref.kind), ref.namespace, ref.name]
            (self.plan.create if ref in self._missing else self.plan.complete).append(name)
            entry, notes = self._entry(ref)
            self.plan.notes += [f"{entry.label} {each}." for each in notes]
            self.size += len(json.dumps(entry.body))
            if ref in self._missing:
                self._check_volume(entry)
                self._try(ref, entry, has_workloads)
        self.plan.left_alone = dict(self._matches.left_alone)
        unused = (each for each in self._skips if each not in self._matches.used_skips)
        self.plan.notes += [f"{each} in day2_skip_objects matches none of the chosen objects." for each in unused]

    def entries(self) -> Iterator[Entry]:
        return (self._entry(ref)[0] for ref in self._in_order())

    def _add_owned_data(self) -> None:
        """Bring along the Secrets and claims of what is created, whose operators would otherwise make empty ones."""
        chosen = self._matches.chosen
        applications = {ref for ref in chosen if self._place(ref)[0] == Stage.APPLICATIONS}
        for ref, metadata, owners in self._catalog.data_of(applications, self._skips, self._matches):
            # A run that was cut short may have created the owner already.
            if owners & self._missing or bodies.is_pending(self._live.get(self._catalog.path(ref))):
                self._catalog.take(ref, metadata, self._skips, self._matches)
            if ref in chosen:
                self._compare(ref)
            if ref in self._missing:
                self.plan.notes.append(f"{self._catalog.label(ref)} comes along with its owner.")

    def _in_order(self) -> list[Ref]:
        """Within a rank, what has an owner comes first, so that the owner's operator finds it."""
        has_owner = self._matches.chosen.get
        return sorted(self._missing | self._pending, key=lambda ref: (self._place(ref), not has_owner(ref), ref))

    def _place(self, ref: Ref) -> tuple[Stage, int]:
        return kinds.place_of(self._catalog.resources[ref.kind], bool(self._catalog.definition_of(ref.kind)))

    def _compare(self, ref: Ref) -> None:
        archived, label = self._catalog.read(ref), self._catalog.label(ref)
        reason = self._reason_to_leave(ref, archived)
        if reason:
            self._matches.left_alone[reason] += 1
            return
        if not self._can_hold(ref):
            return
        live = self._live.get(self._catalog.path(ref))
        if live is None:
            self._missing.add(ref)
            if ref.kind == SECRET and archived.get("type") == bodies.TOKEN:
                # The token controller deletes a token whose account does not exist.
                account = archived["metadata"]["annotations"]["kubernetes.io/service-account.name"]
                self._need(Ref(ACCOUNT, ref.namespace, account))
        elif bodies.is_being_deleted(live):
            self._refuse_terminating(ref)
        elif bodies.is_pending(live):
            self._pending.add(ref)
        else:
            fields = bodies.differences(ref.kind, bodies.stripped(ref.kind, archived), bodies.stripped(ref.kind, live))
            if not fields:
                self.plan.same += 1
            elif (ref.kind, ref.name) == (ACCOUNT, "default") and Ref(NAMESPACE, "", ref.namespace) in self._pending:
                self._pending.add(ref)
            else:
                self.plan.note_difference(label, fields)

    def _reason_to_leave(self, ref: Ref, archived: Json) -> str | None:
        service = self._catalog.get(ref._replace(kind=SERVICE)) if ref.kind == ENDPOINTS else None
        if service and service["spec"].get("selector"):
            return kinds.BY_CONTROLLER
        return kinds.reason_in_body(self._catalog.resources[ref.kind], archived)

    def _can_hold(self, ref: Ref) -> bool:
        """Return whether the cluster has, or will have, an object's namespace and kind. Note a refusal if not."""
        if ref.namespace:
            namespace = Ref(NAMESPACE, "", ref.namespace)
            self._need(namespace)
            if self._catalog.label(namespace) in self.refusals:
                return False
        if ref.kind not in self._served:
            self._served[ref.kind] = self._will_serve(ref.kind)
        return self._served[ref.kind]

    def _will_serve(self, kind: str) -> bool:
        resource, definition = self._catalog.resources[kind], self._catalog.definition_of(kind)
        if definition:
            self._need(definition)
            found = self._live.get(self._catalog.path(definition)) or self._catalog.read(definition)
            is_served = any(each["served"] and each["name"] == resource.version for each in found["spec"]["versions"])
        else:
            listed = self._live.get(resource.base) or {}
            is_served = any(each["name"] == resource.plural for each in listed.get("resources", []))
        if not is_served:
            self.refusals[kind] = f"the archive has this kind as {resource.version}, which the cluster does not serve"
        return is_served

    def _need(self, ref: Ref) -> None:
        """Bring along an object that a chosen one needs, if it is missing."""
        if ref in self._needed:
            return
        self._needed.add(ref)
        live, label = self._live.get(self._catalog.path(ref)), self._catalog.label(ref)
        if live and bodies.is_being_deleted(live):
            self._refuse_terminating(ref)
        elif bodies.is_pending(live) and self._catalog.get(ref):
            self._pending.add(ref)
        elif not live and any(each.matches(self._catalog.resources[ref.kind], *ref[1:]) for each in self._skips):
            self.refusals[label] = "chosen objects need it, but it is missing and day2_skip_objects matches it"
        elif not live and not self._catalog.get(ref):
            self.refusals[label] = "chosen objects need it, but neither the cluster nor the archive has it"
        elif not live:
            self._missing.add(ref)
            if ref not in self._matches.chosen:
                self.plan.notes.append(f"{label} comes along, since chosen objects need it.")

    def _refuse_terminating(self, ref: Ref) -> None:
        self.refusals[self._catalog.label(ref)] = "the cluster is still deleting it. Wait until it is gone"

    def _entry(self, ref: Ref) -> tuple[Entry, list[str]]:
        """Return what to create for an object, and in which ways that is not what the archive has."""
        archived, notes, owners = self._catalog.read(ref), [], []
        for reference in archived["metadata"].get("ownerReferences") or []:
            owner, label = self._catalog.owner_of(ref, reference), f"{reference['kind']} {reference['name']}"
            if owner and (owner in self._missing or self._is_present(owner)):
                owners.append({"reference": reference, "path": self._catalog.path(owner), "label": label})
            else:
                notes.append(f"loses its owner {label}, which is neither in the cluster nor restored")
        body, definition = bodies.stripped(ref.kind, archived), self._catalog.definition_of(ref.kind)
        if ref in self._missing:
            notes += self._adapt(ref.kind, body)
        entry = Entry(
            kind=ref.kind,
            label=self._catalog.label(ref),
            stage=self._place(ref)[0],
            collection=self._catalog.resources[ref.kind].path(ref.namespace),
            path=self._catalog.path(ref),
            body=body,
            exists=ref not in self._missing,
            owners=owners,
            definition=self._catalog.path(definition) if definition else "",
        )
        return entry, notes

    def _adapt(self, kind: str, body: Json) -> list[str]:
        """Take out of a Service the addresses that others hold. Return what the user should know of the object."""
        taken = bodies.addresses_of(kind, body) & self._addresses_in_use if kind == SERVICE else set()
        if taken:
            bodies.give_up(body, taken)
        if kind == SECRET and body.get("type") == bodies.TOKEN:
            return ["gets a new token"]
        if kind == VOLUME and body["spec"].get("persistentVolumeReclaimPolicy") != "Retain":
            return ["was not set to Retain, so its storage may be gone"]
        return [f"cannot keep its {each}, which is taken, and gets a new one" for each in sorted(taken)]

    @functools.cached_property
    def _addresses_in_use(self) -> set[str]:
        services = self._live.pages(self._catalog.resources[SERVICE].path(), size=50)
        return {address for each in services for address in bodies.addresses_of(SERVICE, each)}

    def _is_present(self, ref: Ref) -> bool:
        if ref not in self._presence:
            live = self._live.get(self._catalog.path(ref))
            self._presence[ref] = live is not None and not bodies.is_being_deleted(live)
        return self._presence[ref]

    def _check_volume(self, entry: Entry) -> None:
        volume = Ref(VOLUME, "", bodies.volume_of(entry.kind, entry.body))
        if not volume.name or volume in self._missing:
            return
        reason = volumes.refusal_reason(self._live.get(self._catalog.path(volume)), volume.name, entry.body)
        if reason:
            self.refusals[entry.label] = reason
        else:
            self.plan.notes.append(f"{entry.label} is bound to its volume {volume.name} again.")

    def _try(self, ref: Ref, entry: Entry, has_workloads: bool) -> None:
        """Have the API server judge an object in a dry run, unless that needs what is yet to be created."""
        needs = {Ref(NAMESPACE, "", ref.namespace), self._catalog.definition_of(ref.kind)}
        if ref.kind == POD or needs & self._missing or entry.label in self.refusals:
            return
        try:
            writes.create(self._live, entry.kind, entry.collection, entry.body, dry_run=True)
            self.plan.tried += 1
        except writes.Rejected as error:
            # The webhook that does not answer may be among the workloads that come back.
            if error.is_temporary and has_workloads and entry.stage > Stage.FOUNDATIONS:
                self.plan.notes.append(f"{entry.label} cannot be created yet, and is tried until it can: {error}.")
            else:
                self.refusals[entry.label] = f"in a dry run, {error}"
