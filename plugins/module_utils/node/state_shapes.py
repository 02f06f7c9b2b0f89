"""What each document in the state folder must hold. More keys are allowed, so that a release can add some."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any

from ..records import fits

# Names that format 1 has stored, for what the code calls otherwise.
# The folder of staged desired configs, and their key in each of its files.
DESIRED_CONFIGS = "wishes"
# In a journal's index: the smoke tests that the turn must pass.
REQUIRED_SMOKE_TESTS = "witnesses"
# In restore.json: the restore's plan.
RESTORE_PLAN = "order"

# The folder with the programs of an upgrade, and its notes.
PROGRAMS = "programs"
# The endpoint to which a control-plane host has been moved.
ENDPOINT = "endpoint.json"

_VALUES = ([str], type(None))
_KEPT = {"digest": str, "file?": str, "link?": str}
_ENTRY = {"path": str, "before": _KEPT, "after": _KEPT, "mode": int, "old_mode": int, "force_mode": bool}
_OWNER = {"owner?": ([int], type(None))}
_ROTATION = {"old": str, "new": str, "signer": frozenset(("old", "new")), "only": bool}
_SHAPES: dict[str, Any] = {
    "backups/*/index.json": {
        "outcome": str,
        "entries": [{**_ENTRY, **_OWNER}],
        "restarts": [str],
        "writing?": int,
        "undo?": [str],
        "planned?": [str],
        "topics?": [str],
        "waiting?": [str],
        f"{REQUIRED_SMOKE_TESTS}?": [str],
        "paths_of?": {"*": [str]},
        "edited?": {"*": [str]},
    },
    "staged/*": {
        "items": {"*": [{"path": str, "mode": int, "replaces": str, "data?": str, "link?": str, **_OWNER}]},
        "about?": {"*": {"topic": str, "reason": str}},
    },
    f"{DESIRED_CONFIGS}/*": {DESIRED_CONFIGS: [{"feature": str, "component": str, "wanted": dict}], "secrets": [str]},
    "configmap/*": {"before": str, "after": str},
    "recorded.json": {"values": {"*": [str]}},
    "recording_runs.json": {"runs": [str]},
    "flags/*": {"*": {"set": _VALUES, "replaced": _VALUES, "default?": _VALUES}},
    "loaded.json": {"*": {"process": str, "files": {"*": str}}},
    "lifetimes.json": {"*": {"serial": str, "seconds": (int, float)}},
    "rotation.json": {"*": _ROTATION},
    "key_rotation.json": {"*": _ROTATION},
    "key_claim.json": {"run": str, "since": int, "displaced": [str]},
    "restored_keys.json": {"added": [str]},
    "irreversible.json": {"*": str},
    "last_backup.json": {"name": str},
    "maintenance.json": {**dict.fromkeys(("phase", "request", "round", "run", "boot_id"), str), "since": (int, float)},
    f"{PROGRAMS}/kubelet.json": {"number": int, "version": str, "previous": str, "program": str, "holds": [str]},
    f"{PROGRAMS}/addons.json": {"addons": {"*": {"live": dict, "kubeadms": dict}}},
    f"{PROGRAMS}/cri_socket.json": {"socket": str},
    "membership.json": {"playbook": str, "node": str, "phase": str, "paths": [str], "units": [str]},
    ENDPOINT: {"url": str},
    "marker.json": {"playbook": str},
    "restore.json": {RESTORE_PLAN: {"id": str, "archive": str, "clusters": dict}, "phase": str, "revision": int},
    "readers.json": {"keys": [str]},
    "rotated.json": {"*": str},
    "secret_flags.json": {"names": [str]},
    "timer/options.json": dict.fromkeys(("host_name", "renew_before", "timeout", "drain_grace", "allow_downtime"), str),
}


def is_whole(name: str, document: Any) -> bool:
    return all(fits(document, shape) for pattern, shape in _SHAPES.items() if fnmatchcase(name, pattern))
