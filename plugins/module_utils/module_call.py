"""Run one module call's operation: build its options, keep its debug log, and turn any error into a result."""

from __future__ import annotations

import logging
from typing import Any, Callable

from . import debug_log
from .engine.host_options import HostOptions
from .errors import Day2Error, describe, describe_unexpected, log_and_ignore
from .outgoing import outgoing
from .records import Json, record

log = logging.getLogger(__name__)


def result_of(module: Any, kind: type[Any], operation: Callable[[Any], Json]) -> Json:
    """Return the operation's result, with secrets masked. `kind` is the dataclass of the operation's options."""
    given = {name: value for name, value in module.params.items() if value is not None}
    controller = given.get("controller", {})
    # The controller may ask for a preview within a real run.
    check_mode = module.check_mode or bool(controller.get("preview"))
    values = {**controller, **given, **given.get("options", {}), "check_mode": check_mode}
    options = record(kind, values)
    # discovery_kubeconfig has a state folder too, though its options are no HostOptions.
    host_options = options if isinstance(options, HostOptions) else record(HostOptions, values)
    keeps_log = "state_dir" in module.params and not module.check_mode and getattr(options, "keeps_log", True)

    with debug_log.capture(_heading(kind, values, controller)) as run_log:
        try:
            if "state_dir" in module.params:
                host_options.hidden.learn(module.params)
            if keeps_log:
                with log_and_ignore(log, "no debug log is kept", Day2Error, OSError):
                    run_log.store_in(host_options.host, host_options.run, host_options.hidden)
            result = _run(operation, options, run_log)
            if "controller" in module.params:
                result = outgoing(options, result)
        except Exception as error:  # the secrets may be unknown, so only the error's type and place are reported
            result = {"failed": True, "changed": run_log.has_changed, "msg": describe_unexpected(error)}

        if result.get("failed"):
            message = str(result.get("msg", ""))
            result["msg"] = "\n".join(filter(None, (message, run_log.failed(message))))
        else:
            log.debug("done; changed: %s", bool(result.get("changed")))
            if result.get("changed") and not check_mode:
                run_log.keep()
    return result


def _run(operation: Callable[[Any], Json], options: Any, run_log: debug_log.RunLog) -> Json:
    try:
        return operation(options)
    except Day2Error as error:
        return {**error.result, "failed": True, "msg": str(error)}
    except OSError as error:
        log.debug("the operating system reported an error", exc_info=True)
        advice = "Make sure that it is writable by root and has room, then run again."
        return {"failed": True, "msg": f"{describe(error)}. {advice}"}
    except Exception as error:
        log.debug("unexpected error", exc_info=True)
        return {"failed": True, "changed": run_log.has_changed, "msg": describe_unexpected(error)}


def _heading(kind: type[Any], values: Json, controller: Json) -> str:
    """Return the call's first line in the log, such as "step restore (features.restore.steps, stop): Stop etcd"."""
    source, mode = kind.__module__.rpartition("module_utils.")[2], "preview" if values["check_mode"] else ""
    details = ", ".join(str(each) for each in (source, values.get("step"), mode) if each)
    step = f"step {values['name']} ({details})" if values.get("name") else f"step {details}"
    return f"{step}: {controller['title']}" if controller.get("title") else step
