"""All operations, by the names of their files.

They are imported here, in Ansible's main process, so that no fork has to compile them again.
"""

from __future__ import annotations

import importlib
from pathlib import Path

from .. import operations
from .operation import Operation

OPERATIONS: dict[str, Operation] = {
    path.stem: importlib.import_module(f"{operations.__name__}.{path.stem}").OPERATION
    for path in sorted(Path(__file__).parents[1].glob("operations/[a-z]*.py"))
}
