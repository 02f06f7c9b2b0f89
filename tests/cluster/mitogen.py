"""The environment that has Ansible run a play with Mitogen."""

import importlib.util
from pathlib import Path

_PACKAGE = Path(importlib.util.find_spec("ansible_mitogen").origin).parent
MITOGEN = {"ANSIBLE_STRATEGY_PLUGINS": str(_PACKAGE / "plugins/strategy"), "ANSIBLE_STRATEGY": "mitogen_linear"}
