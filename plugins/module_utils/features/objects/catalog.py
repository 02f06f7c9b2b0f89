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
from .kinds import CRD, NAMESPACE, kind_of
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
    # The selectors and the skips that have matched an object.
    used: set[Selector] = field(default_factory=set)
    used_skips: set[Selector] = field(default_factory=set)


class Catalog:
    """The objects of one archive, as an API server on its data serves them."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.resources = {kind_of(each): each for each in resources.stored(api)}
        self._namespaces = self._names(self.resources[NAMESPACE])
        self._definitions = self._names(self.resources[CRD])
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
        found = Matches()
        for resource in self.resources.values():
            fitting = [each for each in selectors if each.may_match(resource)]
            for namespace in self._scopes(resource, fitting):
                self._match_in(resource, namespace, fitting, skips, found)
        unused = [self._why_unused(each) for each in selectors if each not in found.used]
        if unused:
            raise Day2Error("\n".join(unused))
        return found

    def _scopes(self, resource: Resource, selectors: Sequence[Selector]) -> list[str]:
        """Return the namespaces to list a resource in. "" stands for the whole cluster."""
        wanted = {each.namespace if resource.is_namespaced else "" for each in selectors}
        return [""] if "" in wanted else sorted(wanted & self._namespaces)

    def _match_in(
        self, resource: Resource, scope: str, selectors: Sequence[Selector], skips: Sequence[Selector], found: Matches
    ) -> None:
        kind = kind_of(resource)
        try:
            for metadata in self._list(resource, scope):
                ref = Ref(kind, metadata.get("namespace", ""), metadata["name"])
                matching = {each for each in selectors if each.matches(resource, ref.namespace, ref.name)}
                if not matching:
                    continue
                skipping = {each for each in skips if each.matches(resource, ref.namespace, ref.name)}
                found.used |= matching
                found.used_skips |= skipping
                reason = kinds.SKIPPED if skipping else kinds.reason_in_metadata(resource, metadata)
                if reason:
                    found.left_alone[reason] += 1
                    continue
                found.chosen[ref] = bool(metadata.get("ownerReferences"))
                if len(found.chosen) > MOST_OBJECTS:
                    break
        except Day2Error as error:
            covering = {each for each in skips if not each.name and each.matches(resource, scope, "")}
            if not covering:
                raise Day2Error(
                    f"The archive's {resource.plural} cannot be read ({error}). To go on without them, add"
                    f" {Selector(kind=kind)} to day2_skip_objects."
                ) from None
            found.used_skips |= covering
        if len(found.chosen) > MOST_OBJECTS:
            raise Day2Error(f"day2_objects matches over {MOST_OBJECTS:,} objects. Split it over several runs.")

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
