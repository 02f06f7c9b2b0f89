"""What each document in the state folder must hold. More keys are allowed, so that a release can add some."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any

_VALUES = ([str], type(None))
_KEPT = {"digest": str, "file?": str, "link?": str}
_ENTRY = {"path": str, "before": _KEPT, "after": _KEPT, "mode": int, "old_mode": int, "force_mode": bool}
_OWNER = {"owner?": ([int], type(None))}
# A key that ends in ? may be absent, and * stands for every key. A list gives its items' shape, and a tuple choices.
_SHAPES: dict[str, Any] = {
    "backups/*/index.json": {
        "outcome": str,
        "entries": [{**_ENTRY, **_OWNER}],
        "restarts": [str],
        "writing?": int,
        "undo?": [str],
        "planned?": [str],
        "topics?": [str],
    },
    "staged/*": {"items": {"*": [{"path": str, "mode": int, "replaces": str, "data?": str, "link?": str, **_OWNER}]}},
    "configmap/*": {"before": str, "after": str},
    "flags/*": {"*": {"set": _VALUES, "replaced": _VALUES, "default?": _VALUES}},
    "loaded.json": {"*": {"process": str, "files": {"*": str}}},
    "lifetimes.json": {"*": {"serial": str, "seconds": (int, float)}},
    "rotation.json": {"*": {"old": str, "new": str, "signer": frozenset(("old", "new")), "only": bool}},
    "rotated.json": {"*": str},
    "secret_flags.json": {"names": [str]},
    "timer/options.json": dict.fromkeys(("host_name", "renew_before", "timeout", "drain_grace", "allow_downtime"), str),
}


def is_whole(name: str, document: Any) -> bool:
    return all(_fits(document, shape) for pattern, shape in _SHAPES.items() if fnmatchcase(name, pattern))


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if isinstance(shape, tuple):
        return any(_fits(value, each) for each in shape)
    if isinstance(shape, frozenset):
        return isinstance(value, str) and value in shape
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    if "*" in shape:
        return all(_fits(item, shape["*"]) for item in value.values())
    return all(
        _fits(value[key.rstrip("?")], inner) if key.rstrip("?") in value else key.endswith("?")
        for key, inner in shape.items()
    )
