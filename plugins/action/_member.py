"""Has one host rebuild its members, from those that the other hosts know to be healthy."""

from __future__ import annotations

from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        looks = [look for host, look in args.pop("looks", {}).items() if host != self.host]
        peers: dict[str, list[str]] = {}
        for name, door in (each for look in looks for each in look.get("client_urls", {}).items()):
            peers.setdefault(name, []).append(door)
        result = self.call("_member", {**args, "peers": peers})
        self.tell(result)
        return result
