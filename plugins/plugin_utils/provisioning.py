"""Give a host the Python libraries and the program age, when a module says that it lacks them."""

from __future__ import annotations

import os
import shlex
from typing import Callable

from ..module_utils import libraries
from ..module_utils.node import age
from ..module_utils.records import Json
from .ansible_compat import ActionCompat
from .packages import INSTALL, install_command
from .settings.host import HostSettings


def with_libraries(
    action: ActionCompat, settings: HostSettings, failure: Json, is_lasting: bool, again: Callable[[Json], Json]
) -> Json:
    """Provide them, and return the module's result from `again`, which takes variables for its environment.

    Unless `is_lasting`, the module unpacks them into a temporary folder.
    """
    interpreter, environment = failure["interpreter"], {}
    if settings.wheelhouse:
        from .wheels import choose  # only this needs `packaging`

        wheels = action.upload(choose(settings.wheelhouse, interpreter, failure["missing_libraries"]))
        environment = {libraries.WHEELS: ":".join(wheels), libraries.KEEP: "1" if is_lasting else ""}
    elif not settings.install_requirements or not interpreter["package_manager"]:
        return failure
    elif not is_lasting:
        environment = {libraries.BORROW: "1"}
    else:
        command = install_command(interpreter)
        advice = "The distribution has no packages for that Python, so use its pip or the wheelhouse."
        error = _install(action, command) if command else advice
        if error:
            return {**failure, "msg": f"{failure['msg']} {error}"}
    result = again(environment)
    return {**result, "changed": True} if is_lasting and not result.get("missing_libraries") else result


def with_age(action: ActionCompat, settings: HostSettings, failure: Json, again: Callable[[Json], Json]) -> Json:
    own, manager = os.path.join(settings.wheelhouse, "age"), failure["interpreter"]["package_manager"]
    if settings.wheelhouse and os.path.isfile(own):
        command = f"install -D -m 700 {shlex.quote(action.upload([own])[0])} {age.PRIVATE}"
    elif settings.install_requirements and manager in INSTALL:
        command = f"{INSTALL[manager]} age"
    else:
        return failure
    error = _install(action, command)
    return {**failure, "msg": f"{failure['msg']} {error}"} if error else again({})


def _install(action: ActionCompat, command: str) -> str | None:
    """Run the command, and return its error."""
    status, output = action.run_command(command)
    return f"It could not install them: {output.strip()[-400:]}" if status else None
