"""Check the operator's files that a pod's flags refer to, and mount them into the pod."""

from __future__ import annotations

from typing import Collection

from ...config import file_rules
from ...config.flag_rules import OUTPUTS, named_paths
from ...config.kubeadm import our_volume_name
from ...config.manifest import Manifest
from ...errors import Day2Error, FormatError
from ...node.given_files import GivenFiles
from ...records import Json

# Where the file is missing, FileOrCreate would leave an empty one, and no type at all a folder.
MOUNT_TYPE = "File"


def volumes_for(given: GivenFiles, manifest: Manifest, overrides: Collection[str]) -> list[Json]:
    """Return the volumes for those files.

    Each file is mounted alone, since its folder may hold other components' keys.
    """
    named = [(flag, path) for flag, path in named_paths(manifest.flags) if flag not in OUTPUTS]
    given.bring((path for _, path in named), lambda path: (manifest.mount_of(path) or [path])[0])
    for flag, path in named:
        if path not in given.reached:
            continue
        try:
            file_rules.require_for(flag, given.reached[path]["content"], manifest.flags, flag in overrides)
        except FormatError as error:
            raise Day2Error(f"{given.reached[path]['path']} in day2_files cannot be used: {error}") from None
    present = [each.get("name") for each in manifest.spec.get("volumes") or []]
    return [
        {"name": our_volume_name(path), "hostPath": path, "mountPath": path, "pathType": MOUNT_TYPE, "readOnly": True}
        for path in given.reached
        if not manifest.mount_of(path) or our_volume_name(path) in present
    ]
