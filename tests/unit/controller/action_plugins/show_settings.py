"""Print the settings that the latest role has read for a host, by the names of their classes."""

import base64
import json
from dataclasses import asdict

from ansible_collections.day2.kubeadm.plugins.plugin_utils.actions import Action
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.members import LatestRole, Member


class ActionModule(Action):
    def act(self, args):
        member = self.state.read(Member, self.state.read(LatestRole, self.host).team, self.host)
        if member.error:
            return {"failed": True, "msg": member.error}
        found = {kind.__name__: asdict(each) for kind, each in member.settings.items()}
        self.say([f"SETTINGS {base64.b64encode(json.dumps(found).encode()).decode()}"])
        return {}
