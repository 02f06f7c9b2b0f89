"""Refuse an archive whose data needs a key that neither the archive nor this host has."""

from __future__ import annotations

import base64
from typing import Collection, Sequence

from ...config.archive import missing_key_text
from ...config.components import APISERVER
from ...config.encryption import FLAG
from ...errors import Day2Error
from ...node.encryption import encryption_of
from ...node.host import Host
from ...pki.stored_values import can_read
from ...records import Json


def require_readable(view: Host, missing: Sequence[Json], waived: Collection[str]) -> None:
    """Try the keys that the API server will have on the samples that the backup could not decrypt."""
    if APISERVER not in view.components or FLAG in waived:
        return
    for each in missing:
        if not can_read(encryption_of(view), each["path"], base64.b64decode(each["value"]), each["is_secret"]):
            raise Day2Error(
                f"the archive lacks {missing_key_text(each)}, and so does this host. Use an older archive, or put the"
                f" key into the encryption file of every control-plane host. To do without those objects, list {FLAG}"
                " in day2_allow_unsafe_flags"
            )
