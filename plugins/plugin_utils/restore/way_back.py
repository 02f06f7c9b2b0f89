"""Before a restore replaces a cluster that still serves, make an archive of that cluster."""

from __future__ import annotations

import os
import shutil

from ...module_utils.node import processes
from ..driver.run import Run
from ..driver.steps import Controller, has_failed
from ..phases import backup
from ..settings.archives import Archive, Backup, WayBack

# Beside the others it would be the newest archive, and would count when they are pruned.
FOLDER = "before-restore"


def keep_way_back(run: Run, host: str) -> list[str]:
    """Have this host make the archive, and return the summary's line about it.

    A failure does not hold up the restore, since each member keeps its old data too.
    """
    asked, archive = run.first(WayBack), run.first(Archive)
    folder = os.path.join(asked.folder or os.path.dirname(archive.path), FOLDER)
    recipients = list(dict.fromkeys([*asked.recipients, *run.once(_public_keys, archive.identity)]))
    report = run.attempt("Begin an archive of the cluster as it is now", backup.offers(run, [host]))[host]
    if not recipients:
        report = {"failed": True, "msg": "the identity has no age public key, and day2_backup_recipients is not set"}
    elif "public_key" in report:
        settings = Backup(folder, recipients, keep=0, cluster_name=asked.cluster_name)
        report = backup.make(run, host, backup.seal(run, host, report["public_key"]), settings)
    if has_failed(report) or "path" not in report:
        cause = str(report.get("msg") or report.get("error")).rstrip(". ")
        run.warn(f"No archive was made of the cluster as it is now: {cause}. Each member still keeps its old data.")
        return ["The only way back is the old data that each member has kept. docs/backup.md has the steps."]
    return [f"To go back to how it was before, run the same command with -e day2_restore_from={report['path']}"]


def _public_keys(_: Controller, identity: str) -> list[str]:
    """Return the public keys in an identity file. It has none if it is an SSH key, or a plugin's."""
    status, text = processes.output([shutil.which("age-keygen") or "age-keygen", "-y", identity])
    return [] if status else [line for line in text.split() if line.startswith("age1")]
