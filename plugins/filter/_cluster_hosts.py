"""Private: the host pattern of this collection's playbooks."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.inventory import pattern

DOCUMENTATION = r"""
name: _cluster_hosts
short_description: The pattern for Kubespray's groups, under their present and legacy names
version_added: 1.1.0
description: Private to this collection's playbooks. It may change in any release.
options:
  _input:
    description: The inventory's groups.
    type: dict
    required: true
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_cluster_hosts": pattern}
