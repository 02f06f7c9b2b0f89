"""Decides the next move in a key's rotation, once for all hosts."""

from __future__ import annotations

from ..module_utils.config.kubespray_encryption import NO_FALLBACK
from ..module_utils.errors import Day2Error
from ..module_utils.features.key_rotation.names import ENCRYPTION, RESTORED
from ..module_utils.pki.rotation import ISSUE, RETIRE, TRUST, stage_of
from ..module_utils.records import Json
from ..plugin_utils import groups
from ..plugin_utils.actions import Action
from ..plugin_utils.rotation.keys import encryption_move, token_move
from ..plugin_utils.rotation.machine import Looks
from ..plugin_utils.run_folder import shared_note

_ENCRYPTING = {
    "load": "First, every API server must run with the files that it has now.",
    RESTORED: "The restored objects are rewritten under today's key and checked in etcd. Then the archive's key goes.",
    TRUST: "Stage trust: every API server gets the new provider as a reader.",
    ISSUE: "Stage issue: every API server writes with it.",
    RETIRE: "Stage retire: the objects are rewritten and checked in etcd, and then the old key goes.",
}
_SIGNING = {
    TRUST: "Before the stage issue, give the new JWKS to outside verifiers that keep a copy. Caches last an hour.",
    ISSUE: "Before the stage retire, replace the long-lived tokens that are kept outside the cluster.",
}
# A stage that is still not complete after this many rolls never will be.
_TRIES = 2


class ActionModule(Action):
    _requires_connection = False

    def act(self, args: Json) -> Json:
        control_plane = groups.members(self.vars["groups"], "kube_control_plane")
        try:
            looks = groups.heard_from(control_plane, args["looks"], "fingerprint")
            move = self._encryption(args["wish"], looks) if args["kind"] == ENCRYPTION else self._tokens(args, looks)
        except Day2Error as error:
            raise Day2Error(f"Not starting this stage: {error}. Nothing was changed by it.") from None
        is_drill = self._task.check_mode
        defaults = {"rewrites": False, "maker": "", "last": is_drill, "wish": args["wish"]}
        result = {**defaults, **move, "changed": bool(is_drill and move["hosts"])}
        stacked = [host for host, look in looks.items() if look.get("runs_etcd")]
        result["etcd_hosts"] = len({*stacked, *groups.members(self.vars["groups"], "etcd")} & set(args["looks"]))
        stage = move.get("stage") or args["wish"]["stage"]
        sides = {
            "before": "".join(f"{host}: {stage_of(looks[host]['rotation'])}\n" for host in move["hosts"]),
            "after": "".join(f"{host}: {stage}\n" for host in move["hosts"]),
            **dict.fromkeys(("before_header", "after_header"), f"the stage of the {args['kind']} key"),
        }
        return {**result, "diff": sides} if result["changed"] and self._task.diff else result

    def _encryption(self, wish: Json, looks: Looks) -> Json:
        move = encryption_move(wish["goal"], looks)
        stage, is_new = move["stage"], move["stage"] == TRUST and not move["target"]
        with shared_note("encryption", self.play) as note:
            tries = note.get("tries", 0) + 1 if note.get("stage") == stage else 1
            note.update(stage=stage if not move.get("last") else "", tries=tries)
        if tries > _TRIES:
            left = [f"{host} ({'; '.join(look['unfinished'])})" for host, look in looks.items() if look["unfinished"]]
            raise Day2Error(f"The stage {stage} does not get complete on {', '.join(left)}. Run day2.kubeadm.check")
        if self._task.check_mode and move["hosts"]:
            rotation = [TRUST, ISSUE, RETIRE]
            is_due = any(look["due"] for look in looks.values())
            stages = rotation[rotation.index(stage) :] if stage in rotation else [stage, *(rotation if is_due else [])]
            self.say(["These would follow:", *(_ENCRYPTING[each] for each in stages)])
        elif stage in _ENCRYPTING:
            self.say([_ENCRYPTING[stage]])
        if move.get("absent"):
            self.warn(
                f"The inventory lacks {', '.join(move['absent'])}, so a key of the archive stays as a reader. Once"
                " every control-plane node is back or deleted, run day2.kubeadm.encryption."
            )
        if is_new and wish["is_kubespray"] and wish["goal"] not in ("disabled", RESTORED):
            self.warn(
                "If no host in its run has the encryption file, Kubespray takes a key from"
                " credentials/kube_encrypt_token.creds, and that is not the new one. To make it fail instead, put this"
                " in the inventory:",
                NO_FALLBACK,
            )
        # Once a key has been replaced, all that is left of `rotate` is to see that it stays on.
        is_replaced = stage == RETIRE and wish["goal"] == "rotate"
        return {**move, "wish": {**wish, "goal": "enabled", "resources": []} if is_replaced else wish}

    def _tokens(self, args: Json, looks: Looks) -> Json:
        wish, nodes = args["wish"], {host: each for host, each in args["nodes"].items() if "tokens" in each}
        move = token_move(wish["stage"], {**nodes, **looks}, looks, wish["forced"])
        if move.get("holders"):
            self.warn(f"As day2_force_retire asks, these lose their tokens. {' '.join(move['holders'])}")
        if move["hosts"] and wish["stage"] in _SIGNING:
            self.warn(_SIGNING[wish["stage"]])
        return move
