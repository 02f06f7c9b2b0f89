"""Refuse an archive whose data comes from a newer minor release than the hosts would start."""

from __future__ import annotations

import re
from typing import Iterable

from ...module_utils.config.components import APISERVER
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .membership import Looks


def require_no_downgrade(index: Json, looks: Looks) -> None:
    """An archive from the middle of an upgrade fits hosts that have the same mix of releases."""
    for component in (*index["etcd"], APISERVER):
        archived, present = _archived(index, component), _present(looks, component)
        known = {host: minor for host, minor in present.items() if minor}
        if not archived or not known:
            continue
        needed = max(archived) if max(known.values()) < max(archived) else min(archived)
        behind = [f"{host} has {_text(minor)}" for host, minor in known.items() if minor < needed]
        if behind:
            raise Day2Error(
                f"its data is from {component} {_text(max(archived))}, and {', '.join(behind)}, which may not read it."
                f" Give the hosts {component} {_text(max(archived))} first, or use an archive from before that upgrade"
            )


def uncompared(index: Json, looks: Looks) -> list[str]:
    """Name the components whose release the archive or a host does not tell."""
    return [
        f"{component} on {host}"
        for component in (*index["etcd"], APISERVER)
        for host, minor in _present(looks, component).items()
        if not minor or not _archived(index, component)
    ]


def _archived(index: Json, component: str) -> list[tuple[int, ...]]:
    texts = [each.get(component) for each in index.get("versions", {}).values()]
    return _minors([*texts, index["etcd"].get(component, {}).get("version")])


def _present(looks: Looks, component: str) -> dict[str, tuple[int, ...]]:
    """What a running member says counts where its image has no tag."""
    return {
        host: next(iter(_minors([look["versions"][component], look["members"].get(component, {}).get("version")])), ())
        for host, look in looks.items()
        if component in look.get("versions", {})
    }


def _minors(texts: Iterable[str | None]) -> list[tuple[int, ...]]:
    """Each text is an image or a version."""
    found = (re.search(r"(?:^|:)v?([0-9]{1,3})\.([0-9]{1,3})[^/]*$", (text or "").partition("@")[0]) for text in texts)
    return [tuple(map(int, each.groups())) for each in found if each]


def _text(minor: tuple[int, ...]) -> str:
    return ".".join(map(str, minor))
