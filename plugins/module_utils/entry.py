"""The argument specs and the start and end that all modules share."""

from __future__ import annotations

import functools
import signal
import sys
from typing import Any, Callable

from . import libraries
from .errors import describe
from .node import detached
from .records import Json

HOST = {
    "kubernetes_dir": {"type": "path"},
    "state_dir": {"type": "path"},
    "etcd_cert_dir": {"type": "path", "default": "/etc/ssl/etcd/ssl"},
    "host_name": {"type": "str"},
    "controller": {"type": "dict", "default": {}},
}
RUN = {"run_id": {"type": "str"}}
RESTART = {
    **RUN,
    "timeout": {"type": "str", "default": "300s"},
    "drain_grace": {"type": "str", "default": "auto"},
    "allow_downtime": {"type": "str", "default": "auto", "choices": ["auto", "never", "always"]},
    "api_servers": {"type": "list", "elements": "str", "default": []},
    "allow_unsafe_flags": {"type": "list", "elements": "str", "default": []},
    "restart_policy": {"type": "str", "default": "restart", "choices": ["restart", "reload"]},
    "restart_consumers": {"type": "list", "elements": "raw"},
    "fence": {"type": "bool", "default": True},
}
FLAGS = {
    "extra_args": {"type": "raw"},
    "extra_envs": {"type": "list", "elements": "dict"},
    "kubespray": {"type": "dict"},
    "stage": {"type": "bool", "default": False},
    "stage_id": {"type": "str"},
}
FILES = {
    "type": "list",
    "elements": "dict",
    "options": {
        "path": {"type": "path", "required": True},
        "content": {"type": "str", "required": True},
        "mode": {"type": "int", "default": 0o600},
        "secret": {"type": "bool", "default": True, "no_log": False},
    },
}


def require_libraries(module: Any) -> None:
    """Make cryptography and PyYAML importable, or end the module with a failure."""
    # A run with nothing to do writes no file, not even byte code beside unpacked wheels.
    sys.dont_write_bytecode = True
    try:
        missing = libraries.missing()
    except Exception as error:  # a damaged wheel can raise nearly anything
        module.fail_json(msg=f"The Python libraries cannot be loaded: {describe(error)}. Check day2_wheelhouse.")
    if missing:
        module.fail_json(
            msg=(
                f"{sys.executable} on this host lacks {' and '.join(missing)} (cryptography 3.3 and PyYAML 5.1, or"
                " later), so nothing was verified or changed. Install the distribution's packages, or set"
                " day2_wheelhouse."
            ),
            missing_libraries=missing,
            interpreter=libraries.interpreter(),
        )


def finish(module: Any, kind: type[Any], operation: Callable[[Any], Json]) -> None:
    """Run the operation, and end the module with its result. `kind` is the dataclass of the operation's options."""
    from .module_call import result_of  # it imports the libraries that require_libraries has found

    # If ssh drops, the work still runs to its end: a proof or a rollback. Mitogen would then send SIGKILL.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    work = functools.partial(result_of, module, kind, operation)
    try:
        result = detached.run(work) if "mitogen" in sys.modules and not module.check_mode else work()
    except detached.Killed as error:
        # Report it like any failure, so that the message names the log that the killed process has left.
        result = result_of(module, kind, functools.partial(_raise, error))
    for warning in result.pop("warnings", []):
        module.warn(warning)
    if not module._diff:
        result.pop("diff", None)
    (module.fail_json if result.pop("failed", False) else module.exit_json)(**result)


def _raise(error: Exception, options: Any) -> Json:
    raise error
