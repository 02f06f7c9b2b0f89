"""Make one encrypted archive of etcd and all that is needed to use it."""

from __future__ import annotations

import contextlib
import functools
import os
from dataclasses import dataclass

from ...module_utils.config import archive
from ...module_utils.errors import Day2Error
from ...module_utils.node import archive_folder, files
from ...module_utils.node.data_folder import require_room
from ...module_utils.records import Json
from ..driver.operation import Operation, Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Link, has_failed
from ..settings import archives
from ..settings.base import Settings, Source, derived, variable
from ..settings.rollout import Restart


def _folder(source: Source) -> str:
    folder = source.variables.local_path("day2_backup_dir")
    if not folder:
        raise Day2Error("day2_backup_dir is not set. Name the controller's folder for the archives.")
    return folder


@dataclass(frozen=True)
class Backup(Settings):
    folder: str = derived(_folder)
    recipients: list[str] = variable("day2_backup_recipients", archives.recipients)
    keep: int = variable("day2_backup_keep", archives.keep, 0)
    cluster_name: str = variable("day2_cluster_name")


def steps(run: Run) -> None:
    restart, inventory = run.settings(Restart), run.inventory
    in_play = run.once(
        lambda controller: set(controller.vars["ansible_play_hosts"]) & set(inventory.etcd_and_control_plane)
    )
    if in_play and not run.hosts:
        return
    if not in_play <= set(run.team_hosts):
        raise Day2Error("An archive needs all etcd and control-plane hosts of the play at once. Use no serial.")
    calls = {
        host: Call("backup", {"step": "offer", "api_servers": restart[host].api_servers})
        for host in run.active(inventory.control_plane)
    }
    offers = run.call("Find a control-plane host that can take a snapshot", calls)
    maker = next((host for host, offer in offers.items() if "public_key" in offer), "")
    if not maker:
        why = "; ".join(each["error"] for each in offers.values()) or "none has answered"
        raise Day2Error(f"No control-plane host can make the archive: {why}. Repair etcd, then run again.")
    settings, others = run.settings(Backup)[maker], [host for host in inventory.etcd_and_control_plane if host != maker]
    run.show_plan([f"{maker} takes a snapshot of etcd, and makes an archive for {settings.folder}."])

    seal = Call("backup", {"step": "seal", "public_key": offers[maker]["public_key"]})
    sealed = run.call("Encrypt the other hosts' files for it", dict.fromkeys(run.active(others), seal))
    options = {
        "step": "assemble",
        "parts": {host: sealed[host]["sealed"] if host in sealed else None for host in others},
        "recipients": settings.recipients,
        "cluster_name": settings.cluster_name,
        "timeout": restart[maker].timeout,
    }
    work = functools.partial(_assemble, options, settings)
    run.call("Assemble the archive there, and fetch it", {maker: work}, tolerate=Tolerate.NOTHING)


def _assemble(options: Json, settings: Backup, link: Link) -> Json:
    spool = link.remote_folder()
    if not link.check_mode:
        os.makedirs(settings.folder, 0o700, exist_ok=True)
    made = link.call(Call("backup", {**options, "folder": spool}))
    if has_failed(made):
        return made
    name, path = made["name"], os.path.join(settings.folder, made["name"])
    if not archive.NAME.fullmatch(name):
        raise Day2Error("Its answer is not what a backup gives. Check what runs as Python on this host.")
    if link.check_mode:
        said = f"would make {path}"
    else:
        _fetch(link, os.path.join(spool, name), path, made)
        said = f"has made {path}, with {made['size'] / 2**20:,.1f} MiB"
        archive_folder.prune(settings.folder, name, settings.keep)
    link.say([f"{link.host} {said}."])
    if made["key_error"]:
        raise Day2Error(archive.unreadable_text(path, link.host, made["key_error"]), changed=True)
    if not link.check_mode:
        noted = link.call(Call("backup", {"step": "arrived", "archive_name": name}))
        if has_failed(noted):
            link.warn(f"{link.host} has no note of this archive for day2.kubeadm.check: {noted.get('msg')}")
    for lack in made["lacks"]:
        link.warn(f"The archive lacks {lack}. It displaces no archive that has that.")
    return {"changed": True, "printed": True, "msg": said}


def _fetch(link: Link, remote: str, path: str, made: Json) -> None:
    """Stream the archive to a scratch file, and give it its name only once it is whole."""
    scratch, size = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}"), made["size"]
    require_room(os.path.dirname(path), size)
    try:
        os.close(os.open(scratch, os.O_CREAT, 0o600))
        link.fetch(remote, scratch)
        if os.path.getsize(scratch) != size:
            raise Day2Error("it has been cut short")
        files.make_durable(scratch)
        archive_folder.note_gaps(path, made["gaps"], not made["key_error"])
        files.move(scratch, path)
    except Day2Error as error:
        raise Day2Error(f"The archive has not arrived: {error}. Older ones are untouched. Run again.") from None
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(scratch)


OPERATION = Operation(
    steps,
    (Backup, Restart),
    hosts=lambda inventory: inventory.etcd_and_control_plane,
    needs_lockstep=True,
    # An archive that lacks a host's files is better than none.
    tolerates=Tolerate.ANYTHING,
)
