"""Variables that look like ours, and are not."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import Iterable, Iterator

_ROLES = Path(__file__).resolve().parents[3] / "roles"
# What roles publish, and what the user's task files get and give.
_FACTS = (
    *("day2_renewed", "day2_restarted", "day2_plan", "day2_outcome"),
    *("day2_turn", "day2_turn_failed", "day2_requests", "day2_signed"),
)


def misspelt(names: Iterable[str]) -> Iterator[str]:
    specs = "".join(path.read_text() for path in _ROLES.glob("*/meta/argument_specs.yml"))
    known = {*re.findall(r"(?m)^ +(day2_\w+):$", specs), *_FACTS}
    for name in sorted(name for name in names if re.match("(?i)day_?2[_-]", name) and name not in known):
        nearest = difflib.get_close_matches(name.lower(), known, 1, 0)[0]
        yield f"{name} is not a variable of day2.kubeadm, and has no effect. Did you mean {nearest}?"
