"""Have the API server store every object anew with its writing key, and prove in etcd that none is left."""

from __future__ import annotations

import itertools
from typing import Iterable, Iterator, Sequence
from urllib.parse import quote

from ... import clock
from ...clients import http
from ...clients.kube import Api
from ...config.encryption import PLAIN, Encryption, Rule
from ...engine import stored
from ...engine.access import Access
from ...engine.locking import exclusively
from ...errors import Day2Error
from ...node.encryption import encryption_of
from ...records import Json
from .kind import Options

_PAGE, _AT_ONCE, _PASSES = 200, 8, 3


def rewrite(options: Options, note: Json | None) -> Json:
    """Outside a rotation it only mends, as after a restore."""
    access, began = options.access, clock.now()
    encryption = encryption_of(options.host)
    rules = [rule for rule in encryption.rules if rule.providers and rule.writer.kind != "kms"]
    rules = [rule for rule in rules if not note or set(rule.resources) & set(note["resources"])]
    left = ["all"] if note else _left(access, encryption, rules)
    if not left or options.check_mode:
        return {"changed": bool(left), "msg": "would rewrite the objects" if left else ""}
    refusals: list[str] = []
    with exclusively(options, access):
        api, wanted = access.ready_api(), {name for rule in rules for name in rule.resources}
        for _ in range(_PASSES):
            refusals.clear()
            served = dict(_collections(api, encryption, wanted))
            count = sum(_rewrite_all(api, *each, refusals) for each in served)
            left = _left(access, encryption, rules)
            if not left:
                said = f"rewrote {count:,} objects in {clock.now() - began:.1f}s, and etcd holds none with another key"
                # Under a wildcard, what is still in plain text cannot be told from what no rule covers.
                is_wild = any("*" in name for name in wanted)
                unsure = [f"An object may still be in plain text, since {each}." for each in refusals if is_wild]
                unknown = [
                    f"The API server has no resource {name}, so nothing is encrypted under that name. If it is"
                    " misspelt, give its plural and its group, as in deployments.apps."
                    for name in sorted(wanted - set(served.values()))
                ]
                return {"changed": True, "msg": said, "warnings": [*unsure, *unknown]}
    why = f" The API server said: {refusals[0]}." if refusals else ""
    raise Day2Error(
        f"etcd still holds objects with another key, such as {', '.join(left)}.{why} Let those be updated, or delete"
        " them; then run again",
        changed=True,
    )


def _left(access: Access, encryption: Encryption, rules: Sequence[Rule]) -> list[str]:
    """Not every kind lies under its name, so the keys that are to go are looked for everywhere."""
    named = (
        path
        for rule in rules
        for resource in rule.resources
        if "*" not in resource
        for path, key in stored.keys_of(access, resource)
        if key.prefix != rule.writer.prefix
    )
    staying = {key for rule in encryption.rules for key in (rule.providers if rule not in rules else [rule.writer])}
    going = {key.prefix for key in encryption.keys if key.is_local} - {key.prefix for key in (*staying, PLAIN)}
    anywhere = (path for path, key in (stored.keys_of(access, "*.*") if going else ()) if key.prefix in going)
    return list(itertools.islice(named, 3)) or list(itertools.islice(anywhere, 3))


def _collections(api: Api, encryption: Encryption, wanted: set[str]) -> Iterator[tuple[tuple[str, str], str]]:
    """The path of each group's version and the resource's name in it, with the name that covers it in the file."""
    groups = {name.partition(".")[2] for name in wanted}
    served = (api.get("/apis") or {}).get("groups", []) if groups - {""} else []
    versions = {"": "/api/v1", **{each["name"]: f"/apis/{each['preferredVersion']['groupVersion']}" for each in served}}
    for group, base in versions.items():
        # An aggregated API, which stores nothing here, may be down.
        listed = api.ask("GET", base, also=(404, 503)).json.get("resources", []) if {group, "*"} & groups else []
        for each in (each for each in listed if {"list", "update"} <= set(each["verbs"])):
            name = encryption.listed_as(f"{each['name']}.{group}".rstrip("."))
            if name in wanted:
                yield (base, each["name"]), name


def _rewrite_all(api: Api, base: str, resource: str, refusals: list[str]) -> int:
    """The server skips an update that changes nothing, unless it has read the object with an old key."""

    def put(objects: Iterable[Json]) -> None:
        with http.kept_open():
            for each in objects:
                namespace, name = each["metadata"].get("namespace"), quote(each["metadata"]["name"], safe="")
                path = f"{base}{f'/namespaces/{namespace}' if namespace else ''}/{resource}/{name}"
                try:
                    # One that is gone, or has been written meanwhile, needs nothing more.
                    api.ask("PUT", path, each, 30, also=(404, 409))
                except Day2Error as error:
                    refusals[:] = [*refusals, str(error)][:1]

    count, objects = 0, api.pages(f"{base}/{resource}", size=_PAGE)
    for page in iter(lambda: list(itertools.islice(objects, _PAGE)), []):
        http.in_parallel(put, [page[start::_AT_ONCE] for start in range(_AT_ONCE)])
        count += len(page)
    return count
