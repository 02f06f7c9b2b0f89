"""Runs the modules that need nothing more of the controller. meta/runtime.yml says which."""

from __future__ import annotations

from ..plugin_utils.host_actions import HostAction


class ActionModule(HostAction):
    pass
