"""Runs the modules that restart something. meta/runtime.yml says which."""

from __future__ import annotations

from ..plugin_utils.host_actions import TurnAction


class ActionModule(TurnAction):
    pass
