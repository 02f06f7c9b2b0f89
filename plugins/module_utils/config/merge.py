"""Carry what a new kubeadm changes in a document over to the live one, which has hand edits."""

from __future__ import annotations

import copy
from typing import Any, Iterator

from ..records import Json
from .args import Flags, parse_argv
from .flag_changes import Edit, differences, report
from .manifest import Manifest
from .releases import tag_of, with_tag

IMAGE = "pod image"
_ABSENT = object()


def merged(old: Any, new: Any, live: Any) -> Any:
    """Merge three ways. `old` and `new` are what the two kubeadms write. Where both sides have changed, `live` wins."""
    if live == old:
        return new
    if all(isinstance(each, dict) for each in (old, new, live)):
        both = {key: merged(*(each.get(key, _ABSENT) for each in (old, new, live))) for key in {**live, **new}}
        return {key: value for key, value in both.items() if value is not _ABSENT}
    named = [_by_name(each) for each in (old, new, live)]
    return live if None in named else list(merged(*named).values())


def merged_pod(old: Json, new: Json, live: Json) -> Json:
    """Merge a pod, or a pod's template. An image that was edited by hand keeps its repository, and gets the new tag."""
    result = copy.deepcopy(merged(old, new, live))
    tags = {each["name"]: tag_of(each["image"]) for each in new["spec"]["containers"]}
    for container in result["spec"]["containers"]:
        if container["name"] in tags and tag_of(container["image"]) != tags[container["name"]]:
            container["image"] = with_tag(container["image"], tags[container["name"]])
    return dict(result)


def upgrade_manifest(manifest: Manifest, old: Json, new: Json) -> tuple[Json, list[Edit]]:
    """Return the manifest's new pod, and its edits. Flags are merged one by one."""
    flags = [_flags(each) for each in (old, new, manifest.pod)]
    changed = differences(flags[0], flags[1])
    edited = differences(flags[0], flags[2])
    changes = {name: values for name, values in changed.items() if name not in edited}
    before = copy.deepcopy(manifest.pod)
    manifest.set_flags(changes)
    pod = merged_pod(_without_words(old), _without_words(new), manifest.pod)
    images = [_container(each)["image"] for each in (before, pod)]
    edits: list[Edit] = [{"name": IMAGE, "before": images[0], "after": images[1]}] if images[0] != images[1] else []
    others = (path for path in _paths(_without_words(before), _without_words(pod)) if not path.endswith(".image"))
    edits += report(flags[2], changes)
    return pod, [*edits, *(Edit(name=f"pod {path}", before=None, after="as kubeadm has it") for path in others)]


def hand_edits(old: Json, live: Json) -> list[str]:
    """Name what a live manifest has that kubeadm would not write, and would therefore drop."""
    flags = [name for name in differences(_flags(old), _flags(live)) if not name.startswith("initial-cluster")]
    return [*(f"--{name}" for name in flags), *_paths(_without_words(old), _without_words(live))]


def _paths(one: Any, other: Any, path: str = "") -> Iterator[str]:
    """Yield the places in which two documents differ, such as spec.volumes.audit."""
    if one == other:
        return
    first, second = (each if isinstance(each, dict) else _by_name(each) for each in (one, other))
    if first is None or second is None:
        yield path.lstrip(".")
        return
    for key in {**first, **second}:
        yield from _paths(first.get(key), second.get(key), f"{path}.{key}")


def _by_name(items: Any) -> Json | None:
    """Return a list of named entries, such as volumes, as a map. Return None for anything else."""
    if not isinstance(items, list) or not all(isinstance(each, dict) and "name" in each for each in items):
        return None
    found = {each["name"]: each for each in items}
    return found if len(found) == len(items) else None


def _container(pod: Json) -> Json:
    containers = pod["spec"]["containers"]
    return dict(next((each for each in containers if each.get("name") == pod["metadata"].get("name")), containers[0]))


def _flags(pod: Json) -> Flags:
    container = _container(pod)
    return parse_argv([*(container.get("command") or []), *(container.get("args") or [])])


def _without_words(pod: Json) -> Json:
    result = copy.deepcopy(pod)
    for container in result["spec"]["containers"]:
        container.pop("command", None)
        container.pop("args", None)
    return result
