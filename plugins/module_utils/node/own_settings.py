"""Find the flags and kubelet fields that we have set on this host, and that are still in force."""

from __future__ import annotations

from ..config import encryption
from ..config.args import same
from ..config.components import APISERVER, CONTROLLER_MANAGER
from ..errors import Day2Error
from .authorities import SIGNING_FLAG
from .host import Host

# The settings that we have set and the values that they replaced, a file for each component.
FLAG_HISTORY = "flags"
# The playbooks encryption and rotate_ca set these, and no inventory has to name them.
_SET_BY_ROTATIONS = ((APISERVER, encryption.FLAG), (CONTROLLER_MANAGER, SIGNING_FLAG))


def own_settings(host: Host) -> dict[str, list[str]]:
    """Return the names, by component, of the settings that a null would change. Raise if that cannot be found out."""
    found = {}
    for name, component in host.components.items():
        notes = {
            setting: note
            for setting, note in host.note(FLAG_HISTORY, f"{name}.json").items()
            if note["set"] and not same(setting, note["set"], note["replaced"])
            if (name, setting) not in _SET_BY_ROTATIONS
        }
        if not notes:
            continue
        if component.problem:
            raise Day2Error(component.problem)
        present = component.settings
        found[name] = sorted(each for each, note in notes.items() if same(each, present.get(each), note["set"]))
    return {name: settings for name, settings in found.items() if settings}
