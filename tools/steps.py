"""Write the module _step. Ansible sends a host only what a module imports by name, so it must name every step."""

from __future__ import annotations

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARY, MODULE = ROOT / "plugins/module_utils", ROOT / "plugins/modules/_step.py"
_IMPORTS = re.compile(r"(?s)(?<=# Written by `make docs`, down to the raise\.\n).*?(?=    raise )")


def steps() -> dict[str, tuple[str, ...]]:
    """Map each step's name to the parts of its file's dotted path."""
    found = {}
    for path in sorted(LIBRARY.rglob("*.py")):
        for name in re.findall(r'(?m)^STEP = "(\w+)"$', path.read_text()):
            found[name] = path.relative_to(LIBRARY).with_suffix("").parts
    return found


def generated() -> dict[Path, str]:
    branches = [
        f'    if name == "{name}":\n'
        f"        from {'.'.join(['..module_utils', *parts[:-1]])} import {parts[-1]} as {name}_step\n\n"
        f"        return {name}_step\n"
        for name, parts in sorted(steps().items())
    ]
    return {MODULE: _IMPORTS.sub("".join(branches), MODULE.read_text())}
