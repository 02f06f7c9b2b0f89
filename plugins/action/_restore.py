"""Runs a step of a restore. Before the rehearsal it brings the sealed snapshots to the host."""

from __future__ import annotations

import os

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.errors import Day2Error
from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.restore.telling import loss_lines
from ..plugin_utils.run_folder import subfolder
from ..plugin_utils.transfer import uncompressed


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        snapshots = [os.path.join(subfolder("snapshots"), name) for name in args.pop("clusters", [])]
        try:
            with uncompressed(self._connection):
                paths = self.upload(snapshots) if snapshots else []
        except AnsibleConnectionFailure:
            raise
        except AnsibleError:
            raise Day2Error(
                f"The snapshot cannot be copied to {self.host}. Make room in Ansible's folder there, or set"
                " ansible_remote_tmp. This run has stopped nothing."
            ) from None
        result = self.call("_restore", {**args, "folder": os.path.dirname(paths[0]) if paths else None})
        if "lost" in result:
            self.say(loss_lines(result["lost"]))
        self.tell(result)
        return result
