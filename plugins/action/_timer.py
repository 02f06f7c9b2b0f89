"""Packs the library into a program that the host can run alone, and installs the timer with it."""

from __future__ import annotations

import base64
import io
import zipfile
from pathlib import Path

from ..module_utils.features.certificates import renew
from ..module_utils.records import Json, record
from ..plugin_utils import addresses, groups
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
    def act(self, args: Json) -> Json:
        # A timer renews only what is due, whatever this run was asked to force.
        renewal = {key: value for key, value in args.pop("renewal").items() if key not in ("force", "signed")}
        renew.policy_of(record(renew.Options, renewal))
        more = {key: args.pop(key) for key in ("api_servers", "first_etcd", "textfile", "backup")}
        more.update(turn_pause=f"{args.pop('pause')}s", restart_consumers=self.role["restart_consumers"])
        if self.host in groups.members(self.vars["groups"], "kube_control_plane"):
            hosts = addresses.for_kubelets(self.vars)
            more.update({"kubelet_hosts": hosts} if any(each["serves"] for each in hosts.values()) else {})
        args["settings"] = {**renewal, **args.pop("restart"), **more}
        return self.call("_timer", {**args, "program": base64.b64encode(_program()).decode()})


def _program() -> bytes:
    """The same bytes for the same source, so that a second run changes nothing."""
    sources = {f"day2/{path.relative_to(_LIBRARY)}": path.read_bytes() for path in sorted(_LIBRARY.rglob("*.py"))}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {"__main__.py": _MAIN, "day2/__init__.py": b"", **sources}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return packed.getvalue()
