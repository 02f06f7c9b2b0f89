"""Refuse an archive whose data comes from a newer minor release than the hosts would start."""

from __future__ import annotations

import re
from typing import Iterable

from ...module_utils.config.components import APISERVER
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .membership import Reports


def require_no_downgrade(index: Json, reports: Reports) -> None:
    """Raise if a host would start an older minor release than the one that wrote the archive's data.

    An archive from the middle of an upgrade fits hosts that have the same mix of releases.
    """
    for component in (*index["etcd"], APISERVER):
        archived, present = _archived(index, component), _present(reports, component)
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


def uncompared(index: Json, reports: Reports) -> list[str]:
    """Name the components whose release the archive or a host does not tell."""
    return [
        f"{component} on {host}"
        for component in (*index["etcd"], APISERVER)
        for host, minor in _present(reports, component).items()
        if not minor or not _archived(index, component)
    ]


def _archived(index: Json, component: str) -> list[tuple[int, ...]]:
    texts = [each.get(component) for each in index.get("versions", {}).values()]
    return _minors([*texts, index["etcd"].get(component, {}).get("version")])


def _present(reports: Reports, component: str) -> dict[str, tuple[int, ...]]:
    """Return each host's minor release of a component: from its image's tag, or else from the running member."""
    return {
        host: next(
            iter(_minors([report["versions"][component], report["members"].get(component, {}).get("version")])), ()
        )
        for host, report in reports.items()
        if component in report.get("versions", {})
    }


def _minors(texts: Iterable[str | None]) -> list[tuple[int, ...]]:
    """Return (major, minor) for each image name or version in which one can be read."""
    found = (re.search(r"(?:^|:)v?([0-9]{1,3})\.([0-9]{1,3})[^/]*$", (text or "").partition("@")[0]) for text in texts)
    return [tuple(map(int, each.groups())) for each in found if each]


def _text(minor: tuple[int, ...]) -> str:
    return ".".join(map(str, minor))
