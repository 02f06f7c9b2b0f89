"""Packs the library into a program that the host can run alone, and installs the timer with it."""

from __future__ import annotations

import base64
import io
import zipfile
from pathlib import Path
from typing import Any

from ..plugin_utils.host_actions import HostAction

_LIBRARY = Path(__file__).resolve().parent.parent / "module_utils"
_MAIN = b"""import sys

from day2 import libraries

if libraries.missing():
    sys.exit("<3>This host lacks cryptography or PyYAML. Run day2.kubeadm.timer again.")

from day2.unattended import main

sys.exit(main(sys.argv[1]))
"""


class ActionModule(HostAction):
    def act(self, args: dict[str, Any]) -> dict[str, Any]:
        settings = self.vars["__day2"]
        # A timer renews only what is due, whatever this run was asked to force.
        certificates = {key: value for key, value in settings["certificates"].items() if key not in ("force", "signed")}
        args["settings"] = {
            **certificates,
            **settings["restart"],
            "api_servers": settings["api_servers"],
            "first_etcd": settings["first_etcd"],
            "textfile": args.pop("textfile", ""),
        }
        return self.call("_timer", {**args, "program": base64.b64encode(_program()).decode()})


def _program() -> bytes:
    """The same bytes for the same source, so that a second run changes nothing."""
    sources = {f"day2/{path.relative_to(_LIBRARY)}": path.read_bytes() for path in sorted(_LIBRARY.rglob("*.py"))}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {"__main__.py": _MAIN, "day2/__init__.py": b"", **sources}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return packed.getvalue()
