"""Have one host assemble an archive, and fetch it."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import Mapping

from ...module_utils.config.archive import NAME, unreadable_text
from ...module_utils.errors import Day2Error
from ...module_utils.node import archive_folder, files
from ...module_utils.node.data_folder import require_room
from ...module_utils.records import Json
from ..driver.operation import Tolerate
from ..driver.run import Run
from ..driver.steps import Call, Link, Reports, has_failed
from ..settings.archives import Backup
from ..settings.rollout import Restart


def archive(run: Run, wanted: Mapping[str, Backup]) -> None:
    """Make an archive on the first control-plane host that can, by its settings."""
    calls = offers(run, run.active(run.inventory.control_plane))
    answers = run.call("Find a control-plane host that can take a snapshot", calls)
    maker = next((host for host, offer in answers.items() if "public_key" in offer), "")
    if not maker:
        why = "; ".join(each["error"] for each in answers.values()) or "none has answered"
        raise Day2Error(f"No control-plane host can make the archive: {why}. Repair etcd, then run again.")
    settings = wanted[maker]
    run.show_plan([f"{maker} takes a snapshot of etcd, and makes an archive for {settings.folder}."])
    sealed = run.require(seal(run, maker, answers[maker]["public_key"]))
    made = run.require({maker: make(run, maker, sealed, settings)}, Tolerate.NOTHING)
    if not run.check_mode:
        note = Call("backup", {"step": "arrived", "archive_name": os.path.basename(made[maker]["path"])})
        noted = run.attempt("Note on that host that the archive has arrived", {maker: note})[maker]
        if has_failed(noted):
            run.warn(f"{maker} has no note of this archive for day2.kubeadm.check: {noted.get('msg')}")


def offers(run: Run, hosts: list[str]) -> dict[str, Call]:
    """Return the calls that ask whether these hosts can assemble an archive. One that can answers with `public_key`."""
    restart = run.settings(Restart)
    return {host: Call("backup", {"step": "offer", "api_servers": restart[host].api_servers}) for host in hosts}


def seal(run: Run, maker: str, public_key: str) -> Reports:
    """Have the other hosts encrypt their files for the maker. Return their reports, failures included."""
    others = [host for host in run.active(run.inventory.etcd_and_control_plane) if host != maker]
    call = Call("backup", {"step": "seal", "public_key": public_key})
    return run.attempt("Encrypt the other hosts' files for it", dict.fromkeys(others, call))


def make(run: Run, maker: str, sealed: Reports, settings: Backup) -> Json:
    """Make the archive, and return the maker's report: a failure, or the archive's `path`."""
    others = [host for host in run.inventory.etcd_and_control_plane if host != maker]
    options = {
        "step": "assemble",
        "parts": {host: sealed.get(host, {}).get("sealed") for host in others},
        "recipients": settings.recipients,
        "cluster_name": settings.cluster_name,
        "timeout": run.settings(Restart)[maker].timeout,
    }
    work = functools.partial(_assemble, options, settings)
    return run.attempt("Assemble the archive there, and fetch it", {maker: work})[maker]


def _assemble(options: Json, settings: Backup, link: Link) -> Json:
    spool = link.remote_folder()
    if not link.check_mode:
        os.makedirs(settings.folder, 0o700, exist_ok=True)
    made = link.call(Call("backup", {**options, "folder": spool}))
    if has_failed(made):
        return made
    name, path = made["name"], os.path.join(settings.folder, made["name"])
    if not NAME.fullmatch(name):
        raise Day2Error("Its answer is not what a backup gives. Check what runs as Python on this host.")
    if link.check_mode:
        said = f"would make {path}"
    else:
        _fetch(link, os.path.join(spool, name), path, made)
        said = f"has made {path}, with {made['size'] / 2**20:,.1f} MiB"
        archive_folder.prune(settings.folder, name, settings.keep)
    link.say([f"{link.host} {said}."])
    if made["key_error"]:
        raise Day2Error(unreadable_text(path, link.host, made["key_error"]), changed=True)
    for lack in made["lacks"]:
        link.warn(f"The archive lacks {lack}. It displaces no archive that has that.")
    return {"changed": True, "printed": True, "msg": said, "path": path}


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
