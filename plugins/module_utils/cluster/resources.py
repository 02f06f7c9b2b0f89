"""Find the resources that an API server serves and stores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Collection, Iterator, Sequence
from urllib.parse import quote

from ..clients.kube import Api

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
# This group's objects are the core group's events.
_EVENTS_GROUP = "events.k8s.io"


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    plural: str
    kind: str = ""
    short_names: Sequence[str] = ()
    is_namespaced: bool = False

    def __str__(self) -> str:
        """Its name as kubectl and the encryption file have it, such as secrets or widgets.example.org."""
        return f"{self.plural}.{self.group}".rstrip(".")

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".lstrip("/")

    @property
    def base(self) -> str:
        return f"/apis/{self.api_version}" if self.group else f"/api/{self.version}"

    def path(self, namespace: str = "", name: str = "") -> str:
        scope = f"/namespaces/{quote(namespace, '')}" if namespace else ""
        return f"{self.base}{scope}/{self.plural}" + (f"/{quote(name, '')}" if name else "")


def served(api: Api, groups: Collection[str] = ("*",)) -> list[Resource]:
    """List the resources of these groups, each in the most preferred version that has it.

    A group's preferred version need not have all its resources, so every version is asked.
    """
    versions = [("", "v1")]
    if set(groups) - {""}:
        for group in api.ask("GET", "/apis").json.get("groups", []):
            names = dict.fromkeys(each["groupVersion"] for each in (group["preferredVersion"], *group["versions"]))
            versions += [(group["name"], name.partition("/")[2]) for name in names]
    found: dict[str, Resource] = {}
    for group, version in versions:
        if group != _EVENTS_GROUP and {group, "*"} & set(groups):
            for each in _discovered(api, group, version):
                found.setdefault(str(each), each)
    return list(found.values())


def stored(api: Api) -> list[Resource]:
    """List all resources, the custom ones in the version that is stored, which needs no conversion webhook."""
    return list({str(each): each for each in (*served(api), *_custom(api))}.values())


def _discovered(api: Api, group: str, version: str) -> Iterator[Resource]:
    # An aggregated API, which stores nothing here, may be down.
    for each in api.ask("GET", Resource(group, version, "").base, also=(404, 503)).json.get("resources", []):
        if {"list", "update"} <= set(each["verbs"]):
            names = each["name"], each.get("kind", ""), tuple(each.get("shortNames", ()))
            yield Resource(group, version, *names, bool(each.get("namespaced")))


def _custom(api: Api) -> Iterator[Resource]:
    for definition in api.pages(CRDS, size=10):
        spec, names = definition["spec"], definition["spec"]["names"]
        versions = sorted((each for each in spec["versions"] if each["served"]), key=lambda each: not each["storage"])
        if versions:
            own = names["plural"], names["kind"], tuple(names.get("shortNames", ()))
            yield Resource(spec["group"], versions[0]["name"], *own, spec["scope"] == "Namespaced")
