"""systemd's time spans, as in `man systemd.time`. RHEL 8's systemd-analyze cannot check them."""

from __future__ import annotations

import re

_UNIT = "usec|us|\u00b5s|\u03bcs|msec|ms|seconds?|sec|s|minutes?|min|months?|m|M|hours?|hr|h|days?|d|weeks?|w|years?|y"
# A number without a unit is seconds, and needs a blank before the next.
_PART = rf"(?:\+?[0-9]{{1,18}}(?:\.[0-9]+)?|\.[0-9]+)(?: *(?:{_UNIT})|(?= |$)) *"


def is_timespan(text: str) -> bool:
    return text.strip(" ") == "infinity" or bool(re.fullmatch(f"(?:{_PART})+", text.strip(" ")))
