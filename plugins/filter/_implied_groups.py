"""Private: the groups that Kubespray would add a host to."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.inventory import implied

DOCUMENTATION = r"""
name: _implied_groups
short_description: The groups that Kubespray would add a host to
version_added: 1.0.0
description: Private to this collection's roles. It may change in any release.
options:
  _input:
    description: The host's groups.
    type: list
    elements: str
    required: true
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_implied_groups": implied}
