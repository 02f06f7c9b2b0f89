"""A turn for one component's flags alone."""

from __future__ import annotations

from typing import Any

from ...engine.turn import Turn
from ...errors import Day2Error
from ...node.component import Component
from ...node.host import Host
from ...node.static_pod import StaticPod
from ...node.units import EtcdUnit


def static_pod(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    host, name = Host.from_options(options), options["component"]
    wanted = {"envs": options["extra_envs"], "volumes": options["extra_volumes"], "required": options["required_flags"]}
    result = _reconcile(
        host, name, StaticPod, f"{host.manifest_dir} has no manifest of {name}", wanted, options, check_mode
    )
    if not host.live:
        result["msg"] = (
            f"No running kubelet watches {host.manifest_dir}, so the manifest is only written: nothing is restarted or"
            " proved."
        )
    return result


def etcd_unit(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    name = options["unit"].replace(".service", "")
    return _reconcile(
        Host.from_options(options), name, EtcdUnit, f"No systemd unit {name} is enabled here", {}, options, check_mode
    )


def _reconcile(
    host: Host,
    name: str,
    kind: type[Component],
    absent: str,
    wanted: dict[str, Any],
    options: dict[str, Any],
    check_mode: bool,
) -> dict[str, Any]:
    if not isinstance(host.components.get(name), kind):
        raise Day2Error(f"{absent}. Nothing was changed. Run this on a host that has it.")
    flags = {name: {"args": options["extra_args"], "insist": options["allow_unsafe_flags"], **wanted}}
    try:
        result = Turn(host, {**options, "components": [name], "install": False, "flags": flags}).run(check_mode)
    except Day2Error as error:
        error.result["changes"] = error.result.get("changes", {}).get(name, [])
        raise
    return {**result, "changes": result["changes"].get(name, [])}
