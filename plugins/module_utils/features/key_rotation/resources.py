"""Find the resources that an API server can encrypt."""

from __future__ import annotations

import re
from typing import Collection

from ...clients.kube import Api
from ...cluster import resources
from ...config.encrypted_resources import first_minor_for
from ...errors import Day2Error


def require_support(api: Api, names: Collection[str]) -> None:
    """Refuse names that this API server would ignore, since the proof of a rewrite could never pass."""
    version = api.ask("GET", "/version").json.get("gitVersion", "")
    minor = re.match(r"v1\.(\d+)", version)
    for name in names:
        if minor and int(minor[1]) < first_minor_for(name):
            raise Day2Error(
                f"Kubernetes {version} cannot encrypt {name}, which needs 1.{first_minor_for(name)}. Take it out of"
                " day2_encryption_resources"
            )


def served(api: Api, names: Collection[str]) -> dict[str, str]:
    """Map each resource in these names' groups, such as widgets.example.org, to the path of a version that has it."""
    return {str(each): each.base for each in resources.served(api, {name.partition(".")[2] for name in names})}
