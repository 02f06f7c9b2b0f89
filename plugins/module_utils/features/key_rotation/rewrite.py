"""Have the API server store objects anew with its writing key, and prove in etcd that none is left."""

from __future__ import annotations

import itertools
import logging
from typing import Collection, Iterable, Iterator, Mapping
from urllib.parse import quote

from ... import clock, progress
from ...clients import http
from ...clients.kube import Api
from ...cluster import contents
from ...cluster.access import Access
from ...cluster.api_servers import OtherApiServers
from ...config.encrypted_resources import covering
from ...config.encryption import PLAIN, Encryption
from ...engine.locking import exclusively
from ...errors import Day2Error
from ...node.encryption import read_encryption
from ...records import Json
from . import resources, stored
from .kind import Kind, Options
from .leftovers import DEFRAG_DUE
from .names import RESTORED

log = logging.getLogger(__name__)

_PAGE, _AT_ONCE, _PASSES, _EXAMPLES = 200, 8, 3, 3


def rewrite(kind: Kind) -> Json:
    """Rewrite each resource of which etcd holds a value with another key than its writer.

    The option `target` is the next stage, which drops keys. Without one, this only catches up on missed objects.
    """
    options, began = kind.options, clock.now()
    access, encryption = options.access, read_encryption(options.host)
    names = _names_for(encryption, options.target)
    if not names:
        return {"changed": False}
    api = _ready_api(options)
    served = resources.served(api, names)
    served = {resource: base for resource, base in served.items() if encryption.listed_as(resource) in names}
    left = _not_rewritten(access, encryption, names, served)
    log.debug("examples of objects that lack their writing key: %s", left)
    if options.check_mode:
        return {"changed": bool(left), "msg": "would rewrite the objects" if left else ""}
    if (left or options.target) and any(encryption.keys_for(name)[0] != PLAIN for name in names):
        kind.remember(**{DEFRAG_DUE: True})
    result: Json = {"changed": bool(left)}
    if left:
        with exclusively(options, access):
            count = _rewrite_until_none_left(access, api, encryption, names, served, left)
        seconds = clock.now() - began
        objects = f"{count:,} {'object' if count == 1 else 'objects'}"
        result["msg"] = f"rewrote {objects} in {seconds:.1f}s, and etcd holds no served one with another key"
    return {**result, "warnings": list(_not_served(access, encryption, names, served))}


def _names_for(encryption: Encryption, target: Json) -> list[str]:
    """Return the file's resource names whose objects must be rewritten. A KMS's are included only after a restore."""
    rules = [rule for rule in encryption.rules if rule.providers]
    if not target.get(RESTORED):
        rules = [rule for rule in rules if rule.writer.kind != "kms"]
    if "resources" in target:
        concerned = {encryption.listed_as(name) for name in target["resources"]}
        rules = [rule for rule in rules if concerned & set(rule.resources)]
    return [name for rule in rules for name in rule.resources]


def _ready_api(options: Options) -> Api:
    """Wait for any ready API server. All have the same writer by now, and this host's may be in an unfinished turn."""
    access, found = options.access, []

    def find() -> bool:
        own = access.api()
        found.extend([own] if own and not own.health_error() else OtherApiServers(access).ready())
        return bool(found)

    progress.waiting_for("an API server to be ready for the rewrite")
    if not clock.until(find, options.seconds("timeout"), 1):
        raise Day2Error("no API server is ready to rewrite the objects. day2.kubeadm.check says how to repair them")
    return found[0]


def _rewrite_until_none_left(
    access: Access,
    api: Api,
    encryption: Encryption,
    names: Collection[str],
    served: Mapping[str, str],
    left: Mapping[str, list[str]],
) -> int:
    """Rewrite the objects, in up to `_PASSES` passes. Return how many were sent to the API server."""
    count = 0
    for _ in range(_PASSES):
        refusals: list[str] = []
        due = [resource for resource in served if resource in left or "" in left]
        count += sum(_rewrite_all(api, served[each], each.partition(".")[0], refusals) for each in due)
        left = _not_rewritten(access, encryption, names, served)
        if not left:
            return count
    examples = [path for paths in left.values() for path in paths][:_EXAMPLES]
    why = f" The API server said: {refusals[0]}." if refusals else ""
    raise Day2Error(
        f"etcd still holds objects with another key, such as {', '.join(examples)}.{why} Let those be served and"
        " updated, or delete them; then run day2.kubeadm.encryption again",
        changed=True,
    )


def _not_rewritten(
    access: Access, encryption: Encryption, names: Collection[str], served: Iterable[str]
) -> dict[str, list[str]]:
    """Map each resource to a few etcd keys whose values lack its writing key. Under "" are those of no resource."""
    left = {}
    for resource in served:
        writer = encryption.keys_for(resource)[0]
        others = (path for path, key in stored.keys_of(access, resource, encryption) if key != writer)
        left[resource] = list(itertools.islice(others, _EXAMPLES))
    staying = {
        key for name in encryption.resources for key in encryption.keys_for(name)[: 1 if name in names else None]
    }
    going = {key.prefix for key in encryption.keys - staying if key.is_local}
    if going and not any(left.values()):
        # Not every kind is served or lies under its name, so the keys that are to go are looked for everywhere.
        everywhere = stored.keys_of(access, "*.*", encryption)
        others = (path for path, key in everywhere if key.prefix in going and key not in staying)
        left[""] = list(itertools.islice(others, _EXAMPLES))
    return {resource: paths for resource, paths in left.items() if paths}


def _not_served(
    access: Access, encryption: Encryption, names: Collection[str], served: Collection[str]
) -> Iterator[str]:
    """Name what the file covers and no API server can rewrite."""
    for name in sorted(name for name in names if not any(name in covering(resource) for resource in served)):
        yield (
            f"The API server has no resource {name}, so nothing is encrypted under that name. If it is misspelt, give"
            " its plural and its group, as in deployments.apps."
        )
    root, plain = contents.root(access.host), set()
    if not any(name.partition(".")[2] for name in names):
        return
    for path, key in stored.keys_of(access, "*.*"):
        group, _, rest = path[len(root) + 1 :].partition("/")
        if key == PLAIN and "." in group:
            plain.add(f"{rest.partition('/')[0]}.{group}")
    for resource in sorted(plain - set(served)):
        if encryption.listed_as(resource) in names and encryption.keys_for(resource)[0] != PLAIN:
            yield (
                f"etcd holds {resource} in plain text, and no version of it is served. Serve one and run"
                " day2.kubeadm.encryption again, or delete those objects."
            )


def _rewrite_all(api: Api, base: str, resource: str, refusals: list[str]) -> int:
    """Send each object of a resource back unchanged, and return their number. The first refusal goes into `refusals`.

    The server skips an update that changes nothing, unless it has read the object with an old key.
    """

    def put(objects: Iterable[Json]) -> None:
        with http.kept_open():
            for each in objects:
                namespace, name = each["metadata"].get("namespace"), quote(each["metadata"]["name"], safe="")
                path = f"{base}{f'/namespaces/{namespace}' if namespace else ''}/{resource}/{name}"
                try:
                    # One that is gone, or has been written meanwhile, needs nothing more.
                    api.ask("PUT", path, each, 30, also=(404, 409))
                except Day2Error as error:
                    log.debug("%s was not rewritten: %s", path, error)
                    refusals[:] = [*refusals, str(error)][:1]

    count, objects = 0, api.pages(f"{base}/{resource}", size=_PAGE)
    for page in iter(lambda: list(itertools.islice(objects, _PAGE)), []):
        progress.waiting_for(f"{resource} to be rewritten: {count:,} so far")
        http.in_parallel(put, [page[start::_AT_ONCE] for start in range(_AT_ONCE)])
        count += len(page)
    return count
