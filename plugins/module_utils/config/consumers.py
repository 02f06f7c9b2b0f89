"""The operator's list of other programs to restart when their files change."""

from __future__ import annotations

import re
from typing import Any, Mapping, NamedTuple, Sequence

from ..errors import Day2Error
from .components import ALL

KUBE_VIP = "kube-vip"


class Wanted(NamedTuple):
    name: str
    # The files that the program loads, if its manifest or unit does not name them.
    files: list[str]


def wanted(given: Sequence[Any], option: str) -> list[Wanted]:
    """Parse and validate the operator's list. `option` names it in errors."""
    found = []
    for each in given:
        entry = each if isinstance(each, Mapping) else {"name": each}
        name, paths = entry.get("name"), entry.get("files") or []
        is_named = isinstance(name, str) and re.fullmatch(r"\w[\w.@:-]*", name)
        has_paths = isinstance(paths, list) and all(isinstance(path, str) and path.startswith("/") for path in paths)
        if not is_named or not has_paths or set(entry) - {"name", "files"}:
            raise Day2Error(
                f"{option} has {each!r}. Give a static pod's or a unit's name, or a map with that `name` and `files`, a"
                " list of absolute paths."
            )
        name = re.sub(r"\.service$", "", str(name))
        if name in ALL:
            raise Day2Error(f"{option} has {name}, which is restarted in any case. Take it out.")
        found.append(Wanted(name, paths))
    return found
