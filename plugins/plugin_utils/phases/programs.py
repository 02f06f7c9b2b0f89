"""Send Kubernetes' programs from the controller to a host."""

from __future__ import annotations

from dataclasses import replace

from ...module_utils.records import Json
from ..driver.steps import Call, Link


def with_programs(call: Call, binaries: list[str], link: Link) -> Json:
    """Make a call, with these files in its option `upload_dir` if there are any."""
    if not binaries:
        return link.call(call)
    link.send(binaries)
    return link.call(replace(call, options={**call.options, "upload_dir": link.remote_folder()}))
