"""Decides the next move of a CA's rotation, once for all hosts."""

from __future__ import annotations

from ..module_utils.errors import Day2Error
from ..module_utils.pki.rotation import ISSUE, RETIRE, TRUST
from ..module_utils.records import Json
from ..plugin_utils import groups
from ..plugin_utils.actions import Action
from ..plugin_utils.rotation.cas import next_move

_NEXT = {
    TRUST: "Before the stage issue, restart the pods that use the API, and give kubeconfigs kept elsewhere both CAs.",
    ISSUE: "Before the stage retire, reissue the client certificates kept elsewhere, such as users' kubeconfigs.",
    RETIRE: "Kubeconfigs that the old CA signed, and saved --discovery-token-ca-cert-hash values, no longer work.",
}


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        stage, known = args["stage"], self.vars["groups"]
        everyone, trusted = groups.cluster(known), groups.key_holders(known, args["family"])
        try:
            looks = groups.heard_from(everyone, args["looks"], "uses_ca")
            move = next_move(stage, looks, trusted)
        except Day2Error as error:
            raise Day2Error(f"Not starting this stage: {error}. Nothing was changed by it.") from None
        pods: list[str] = next((looks[host]["old_pods"] for host in trusted if looks[host].get("old_pods")), [])
        if pods and stage == ISSUE:
            self.warn(
                f"{len(pods)} pods have run since before the stage trust, and may know only the old CA. Restart them,"
                " or set day2_restart_workloads:"
                f" {', '.join(pods[:20])}"
            )
        if move["hosts"] and args["family"] == "ca" and stage in _NEXT:
            self.warn(_NEXT[stage])
        return {**move, "family": args["family"], "changed": bool(self._task.check_mode and move["hosts"])}
