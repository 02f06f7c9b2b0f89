"""Print the settings that the latest role has read for a host, by the names of their classes."""

import base64
import json
from dataclasses import asdict

from ansible_collections.day2.kubeadm.plugins.plugin_utils.actions import Action
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.teams import LatestRole, SettingsResult


class ActionModule(Action):
    def act(self, args):
        result = self.state.read(SettingsResult, self.state.read(LatestRole, self.host).team, self.host)
        if result.error:
            return {"failed": True, "msg": result.error}
        found = {kind.__name__: asdict(each) for kind, each in result.settings.items()}
        self.say([f"SETTINGS {base64.b64encode(json.dumps(found).encode()).decode()}"])
        return {}
