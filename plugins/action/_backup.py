"""Has one control-plane host assemble an archive, and streams that to the controller."""

from __future__ import annotations

import contextlib
import os

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.config import archive
from ..module_utils.errors import Day2Error
from ..module_utils.node import archive_folder, files
from ..module_utils.node.data_folder import require_room
from ..module_utils.records import Json
from ..plugin_utils import groups
from ..plugin_utils.host_actions import HostAction
from ..plugin_utils.run_folder import shared_note
from ..plugin_utils.transfer import uncompressed


class ActionModule(HostAction):
    def act(self, args: Json) -> Json:
        """The hosts' answers to one step wait here for the next."""
        step, known = args["step"], self.vars["groups"]
        with shared_note("backup", self.play) as note:
            offers, parts = note.setdefault("offers", {}), note.setdefault("parts", {})
        maker = next(
            (host for host in groups.members(known, "kube_control_plane") if "public_key" in offers.get(host, {})), ""
        )
        if step != "offer" and not maker:
            why = "; ".join(each["error"] for each in offers.values()) or "none has answered"
            raise Day2Error(f"No control-plane host can make the archive: {why}. Repair etcd, then run again.")
        if step != "offer" and (self.host == maker) != (step == "assemble"):
            return {"skipped": True}
        if step == "assemble":
            return self._assemble(args, {host: parts.get(host) for host in groups.turn_takers(known) if host != maker})
        result = self.call("_backup", {**args, "public_key": offers[maker]["public_key"] if step == "seal" else None})
        with shared_note("backup", self.play) as note:
            if not result.get("failed"):
                note["offers" if step == "offer" else "parts"][self.host] = result.pop("sealed", result)
        return result

    def _assemble(self, args: Json, parts: Json) -> Json:
        """Ansible's own fetch would hold the whole file in memory."""
        folder, keep = args.pop("dir"), args.pop("keep")
        spool = self.remote_folder()
        if not self._task.check_mode:
            os.makedirs(folder, 0o700, exist_ok=True)
        result = self.call("_backup", {**args, "parts": parts, "folder": spool})
        if result.get("failed"):
            return result
        name, path = result["name"], os.path.join(folder, result["name"])
        if not archive.NAME.fullmatch(name):
            raise Day2Error("Its answer is not what a backup gives. Check what runs as Python on this host.")
        if self._task.check_mode:
            self.say([f"{self.host} would make {path}."])
        else:
            self._fetch(os.path.join(spool, name), path, result)
            self.say([f"{self.host} has made {path}, with {result['size'] / 2**20:,.1f} MiB."])
            archive_folder.prune(folder, name, keep)
            result["path"] = path
        if result["key_error"]:
            raise Day2Error(archive.unreadable_text(path, self.host, result["key_error"]), **result)
        for lack in result["lacks"]:
            self.warn(f"The archive lacks {lack}. It displaces no archive that has that.")
        return result

    def _fetch(self, remote: str, path: str, made: Json) -> None:
        scratch, size = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}"), made["size"]
        require_room(os.path.dirname(path), size)
        try:
            os.close(os.open(scratch, os.O_CREAT, 0o600))
            with uncompressed(self._connection):
                self._connection.fetch_file(remote, scratch)
            if os.path.getsize(scratch) != size:
                raise AnsibleError("it has been cut short")
            files.make_durable(scratch)
            archive_folder.note_gaps(path, made["gaps"], not made["key_error"])
            files.move(scratch, path)
        except AnsibleConnectionFailure:
            raise
        except AnsibleError as error:
            raise Day2Error(f"The archive has not arrived: {error}. Older ones are untouched. Run again.") from None
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(scratch)
