"""Runs a step of a restore. Before the rehearsal it checks the host's room, and brings it the sealed snapshots."""

from __future__ import annotations

import os

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.errors import Day2Error
from ..module_utils.records import Json
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.restore.telling import loss_lines
from ..plugin_utils.run_folder import shared_note, subfolder
from ..plugin_utils.transfer import uncompressed


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        if args["step"] == "discard":
            return self._discard(args)
        result = self._rehearse(args) if args["step"] == "rehearse" else self.call("_restore", args)
        if "lost" in result:
            self.say(loss_lines(result["lost"]))
        self.tell(result)
        return result

    def _rehearse(self, args: Json) -> Json:
        """A refusal waits for the step discard, since a failure here would leave the others' side folders behind."""
        try:
            result = self._send_and_rehearse(args)
        except Day2Error as error:
            result = {"failed": True, "msg": str(error)}
        with shared_note("refusals", self.play) as refusals:
            if not result.get("failed"):
                refusals.pop(self.host, None)
                return result
            refusals[self.host] = self.veil.shown(str(result.get("msg")))
        return {"skipped": True, "msg": "This host has refused. The next task says why."}

    def _send_and_rehearse(self, args: Json) -> Json:
        snapshots = [os.path.join(subfolder("snapshots"), name) for name in args.pop("clusters")]
        if not snapshots:
            return self.call("_restore", args)
        args["folder"] = self.remote_folder()
        room = self.call("_restore", {**args, "step": "make_room"})
        if room.get("failed"):
            return room
        for warning in room.get("warnings", []):
            self.warn(str(warning))
        try:
            with uncompressed(self._connection):
                args["folder"] = os.path.dirname(self.upload(snapshots)[0])
        except AnsibleConnectionFailure:
            raise
        except AnsibleError:
            raise Day2Error(
                f"The snapshot cannot be copied to {self.host}. Make room in Ansible's folder there, or set"
                " ansible_remote_tmp. This run has stopped nothing."
            ) from None
        return self.call("_restore", args)

    def _discard(self, args: Json) -> Json:
        with shared_note("refusals", self.play) as note:
            refusals = dict(note)
        if self.host in refusals:
            raise Day2Error(refusals[self.host])
        if not refusals or self._task.check_mode:
            return {"changed": False}
        return self.call("_restore", {**args, "refused_by": list(refusals)})
