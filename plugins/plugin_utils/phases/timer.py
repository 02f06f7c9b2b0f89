"""Pack the library into a program that a host can run alone, and install the timer with it or compare the two."""

from __future__ import annotations

import base64
import hashlib
import io
import zipfile
from pathlib import Path

from ...module_utils.config.findings import DRIFT, finding
from ...module_utils.errors import Day2Error
from ...module_utils.records import Json
from .. import addresses
from ..driver.steps import Call, Link, has_failed
from ..settings.host import HostSettings
from ..settings.timer import ExpectedTimer, Timer

_LIBRARY = Path(__file__).resolve().parents[2] / "module_utils"
_MAIN = b"""import sys

from day2 import libraries

if libraries.missing():
    sys.exit("<3>This host lacks cryptography or PyYAML. Run day2.kubeadm.timer again.")

from day2.unattended import main

sys.exit(main(sys.argv[1]))
"""


def install(timer: Timer, host: HostSettings, link: Link) -> Json:
    program = base64.b64encode(_program()).decode()
    return link.call(Call("timer", {**_options(timer, host, link), "program": program}))


def compare(expected: ExpectedTimer, host: HostSettings, link: Link) -> Json:
    """Report how the installed timer differs. A failure is a finding too, so that check's report still comes."""
    error = expected.error
    if expected.timer:
        try:
            digest = hashlib.sha256(_program()).hexdigest()
            answer = link.call(Call("timer", {**_options(expected.timer, host, link), "program_digest": digest}))
            if not has_failed(answer):
                return {"findings": list(answer.get("findings", []))}
            error = str(answer.get("msg"))
        except Day2Error as failure:
            error = str(failure)
    text = f"The timer cannot be compared with the inventory: {error.rstrip('. ')}. Then run day2.kubeadm.timer."
    return {"findings": [finding(DRIFT, link.host, text)]}


def _options(timer: Timer, host: HostSettings, link: Link) -> Json:
    settings = {
        **timer.settings,
        "inventory_hosts": link.inventory.expected_members(),
        "restart_consumers": host.restart_consumers,
    }
    if link.host in link.inventory.control_plane:
        kubelets = addresses.for_kubelets(link)
        if any(each["serves"] for each in kubelets.values()):
            settings["kubelet_hosts"] = kubelets
    return {**{name: value or None for name, value in timer.schedule.items()}, "settings": settings}


def _program() -> bytes:
    """Return the same bytes for the same source, so that a second run changes nothing."""
    sources = {f"day2/{path.relative_to(_LIBRARY)}": path.read_bytes() for path in sorted(_LIBRARY.rglob("*.py"))}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {"__main__.py": _MAIN, "day2/__init__.py": b"", **sources}.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return packed.getvalue()
