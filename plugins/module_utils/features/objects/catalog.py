"""Find the objects of an archive that selectors match. Only names are kept in memory."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Iterator, NamedTuple, Sequence

from ... import progress
from ...clients.kube import METADATA, Api
from ...cluster import resources
from ...cluster.resources import Resource
from ...errors import Day2Error
from ...records import Json
from . import kinds
from .kinds import CLAIM, CRD, NAMESPACE, SECRET, kind_of
from .selectors import Selector, spellings, suggestion

MOST_OBJECTS = 20_000
# An object's annotations may have 256 KiB.
_PAGE = 50


class Ref(NamedTuple):
    """The name of one object. `kind` has the group."""

    kind: str
    namespace: str
    name: str


@dataclass
class Matches:
    # The objects that may have to be created, and whether each has an owner.
    chosen: dict[Ref, bool] = field(default_factory=dict)
    # How many of the others are left alone, by reason.
    left_alone: Counter[str] = field(default_factory=Counter)
    # The Secrets and claims among both.
    seen: set[Ref] = field(default_factory=set)
    # The skips that have matched an object.
    used_skips: set[Selector] = field(default_factory=set)


class Catalog:
    """The objects of one archive, as an API server on its data serves them."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.resources = {kind_of(each): each for each in resources.stored(api)}
        self._namespaces = self._names(self.resources[NAMESPACE])
        self._definitions = self._names(self.resources[CRD])
        self._owners: dict[Ref, set[Ref]] = {}
        self._namesakes = Counter(each.kind for each in self.resources.values())

    def path(self, ref: Ref) -> str:
        return self.resources[ref.kind].path(ref.namespace, ref.name)

    def short_kind(self, kind: str) -> str:
        """Return a kind without its group, unless another group has a kind of that name."""
        short = self.resources[kind].kind
        return short if self._namesakes[short] == 1 else kind

    def label(self, ref: Ref) -> str:
        return f"{self.short_kind(ref.kind)} {ref.namespace}{'/' if ref.namespace else ''}{ref.name}"

    def get(self, ref: Ref) -> Json | None:
        return self._api.get(self.path(ref))

    def read(self, ref: Ref) -> Json:
        """Return an object that the archive is known to have."""
        body = self.get(ref)
        if body is None:
            raise Day2Error(f"the archive lists {self.label(ref)}, but does not serve it")
        return body

    def definition_of(self, kind: str) -> Ref | None:
        """Return the CustomResourceDefinition of a custom resource."""
        name = f"{self.resources[kind].plural}.{self.resources[kind].group}"
        return Ref(CRD, "", name) if name in self._definitions else None

    def owner_of(self, ref: Ref, reference: Json) -> Ref | None:
        """Return the object that an owner reference names, or None if the archive has no such kind."""
        kind = f"{reference['kind']}.{reference['apiVersion'].rpartition('/')[0]}".rstrip(".")
        if kind not in self.resources:
            return None
        return Ref(kind, ref.namespace if self.resources[kind].is_namespaced else "", reference["name"])

    def match(self, selectors: Sequence[Selector], skips: Sequence[Selector]) -> Matches:
        """Return what the selectors match. Raise Day2Error if one matches nothing, or a kind cannot be read."""
        known = {word for each in self.resources.values() for word in spellings(each)}
        for each in (*selectors, *skips):
            if each.kind and each.kind.lower() not in known:
                raise Day2Error(f"The archive has no kind {each.kind}.{suggestion(each.kind, known)}")
        found, used = Matches(), set()
        for resource in self.resources.values():
            fitting = [each for each in selectors if each.may_match(resource)]
            for ref, metadata in self._readable(resource, fitting, skips, found):
                matching = {each for each in fitting if each.matches(resource, ref.namespace, ref.name)}
                used |= matching
                if matching:
                    self.take(ref, metadata, skips, found)
        unused = [self._why_unused(each) for each in selectors if each not in used]
        if unused:
            raise Day2Error("\n".join(unused))
        return found

    def data_of(
        self, owners: set[Ref], skips: Sequence[Selector], found: Matches
    ) -> Iterator[tuple[Ref, Json, set[Ref]]]:
        """Yield each unmatched Secret and claim that these own, directly or not, with its metadata and those owners."""
        places = [Selector(namespace) for namespace in {each.namespace for each in owners}]
        for kind in (SECRET, CLAIM):
            for ref, metadata in self._readable(self.resources[kind], places, skips, found):
                own = set() if ref in found.seen else owners & self._ancestors(ref, metadata)
                if own:
                    yield ref, metadata, own

    def _ancestors(self, ref: Ref, metadata: Json) -> set[Ref]:
        found: set[Ref] = set()
        waiting = self._owners_in(ref, metadata)
        while waiting:
            owner = waiting.pop()
            found.add(owner)
            if owner not in self._owners:
                self._owners[owner] = self._owners_in(owner, (self.get(owner) or {}).get("metadata", {}))
            waiting |= self._owners[owner] - found
        return found

    def _owners_in(self, ref: Ref, metadata: Json) -> set[Ref]:
        owners = (self.owner_of(ref, each) for each in metadata.get("ownerReferences") or [])
        return {each for each in owners if each}

    def take(self, ref: Ref, metadata: Json, skips: Sequence[Selector], found: Matches) -> None:
        """Add an object to `found`, as chosen or as left alone."""
        resource = self.resources[ref.kind]
        skipping = {each for each in skips if each.matches(resource, ref.namespace, ref.name)}
        found.used_skips |= skipping
        if ref.kind in (SECRET, CLAIM):
            found.seen.add(ref)
        reason = kinds.SKIPPED if skipping else kinds.reason_in_metadata(resource, metadata)
        if reason:
            found.left_alone[reason] += 1
        elif len(found.chosen) < MOST_OBJECTS:
            found.chosen[ref] = bool(metadata.get("ownerReferences"))
        else:
            raise Day2Error(f"day2_objects matches over {MOST_OBJECTS:,} objects. Split it over several runs.")

    def _readable(
        self, resource: Resource, selectors: Sequence[Selector], skips: Sequence[Selector], found: Matches
    ) -> Iterator[tuple[Ref, Json]]:
        """Yield the objects in the selectors' namespaces. A list that cannot be read must be skipped as a whole."""
        kind = kind_of(resource)
        for scope in self._scopes(resource, selectors):
            try:
                for metadata in self._list(resource, scope):
                    yield Ref(kind, metadata.get("namespace", ""), metadata["name"]), metadata
            except Day2Error as error:
                covering = {each for each in skips if not each.name and each.matches(resource, scope, "")}
                if not covering:
                    raise Day2Error(
                        f"The archive's {resource.plural} cannot be read ({error}). To go on without them, add"
                        f" {Selector(kind=kind)} to day2_skip_objects."
                    ) from None
                found.used_skips |= covering

    def _scopes(self, resource: Resource, selectors: Sequence[Selector]) -> list[str]:
        """Return the namespaces to list a resource in. "" stands for the whole cluster."""
        wanted = {each.namespace if resource.is_namespaced else "" for each in selectors}
        return [""] if "" in wanted else sorted(wanted & self._namespaces)

    def _why_unused(self, selector: Selector) -> str:
        text = f"{selector} matches nothing in the archive."
        if selector.namespace and selector.namespace not in self._namespaces:
            return f"{text} It has no such namespace.{suggestion(selector.namespace, self._namespaces)}"
        fitting = [each for each in self.resources.values() if selector.may_match(each)]
        if not fitting:
            return f"{text} That kind has no namespace."
        if not selector.name or not (selector.kind or selector.namespace):
            return text
        names = (
            metadata["name"]
            for resource in fitting
            for scope in self._scopes(resource, [selector])
            for metadata in self._list(resource, scope)
        )
        try:
            return text + suggestion(selector.name, names)
        except Day2Error as error:
            return f"{text} Not all of it can be read ({error})."

    def _names(self, resource: Resource) -> set[str]:
        return {each["name"] for each in self._list(resource, "")}

    def _list(self, resource: Resource, namespace: str) -> Iterator[Json]:
        progress.waiting_for("the archive's objects to be listed")
        return (each["metadata"] for each in self._api.pages(resource.path(namespace), METADATA, _PAGE))
