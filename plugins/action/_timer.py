"""Packs the library into a program that the host can run alone, and installs the timer with it or compares the two."""

from __future__ import annotations

import base64
import hashlib
import io
import zipfile
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.config.findings import DRIFT, Finding, finding
from ..module_utils.errors import Day2Error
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
        if args.get("compare"):
            return {"findings": self._compare(args)}
        return self.call("_timer", {**self._options(args), "program": base64.b64encode(_program()).decode()})

    def _compare(self, args: Json) -> list[Finding]:
        """Say how the installed timer differs. A failure is a finding too, so that the report still comes."""
        error = args["wanted"].get("error")
        try:
            if not error:
                digest = hashlib.sha256(_program()).hexdigest()
                result = self.call("_timer", {**self._options(args), "program_digest": digest})
                if not result.get("failed"):
                    return list(result.get("findings", []))
                error = result.get("msg")
        except (Day2Error, AnsibleConnectionFailure) as failure:
            error = failure
        text = (
            f"The timer cannot be compared with the inventory: {str(error).rstrip('. ')}. Then run day2.kubeadm.timer."
        )
        return [finding(DRIFT, self.host, text)]

    def _options(self, args: Json) -> Json:
        wanted, known = self.veil.opened(args["wanted"]), self.vars["groups"]
        renew.policy_of(record(renew.Options, wanted["settings"]))
        settings = {
            **wanted["settings"],
            "api_servers": args.get("api_servers", []),
            "first_etcd": args["first_etcd"],
            "inventory_hosts": groups.inventory_hosts(known),
            "restart_consumers": self.role["restart_consumers"],
        }
        if self.host in groups.members(known, "kube_control_plane"):
            hosts = addresses.for_kubelets(self.vars)
            settings.update({"kubelet_hosts": hosts} if any(each["serves"] for each in hosts.values()) else {})
        own = {name: wanted[name] or None for name in ("state", "calendar", "random_delay", "take_over")}
        folders = {name: args.get(name) for name in ("etcd_cert_dir", "kubernetes_dir", "state_dir")}
        return {**own, **folders, "settings": settings}


def _program() -> bytes:
    """The same bytes for the same source, so that a second run changes nothing."""
    sources = {f"day2/{path.relative_to(_LIBRARY)}": path.read_bytes() for path in sorted(_LIBRARY.rglob("*.py"))}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {"__main__.py": _MAIN, "day2/__init__.py": b"", **sources}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return packed.getvalue()
