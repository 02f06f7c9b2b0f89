"""Find the resources that an API server serves and stores."""

from __future__ import annotations

import re
from typing import Collection

from ...clients.kube import Api
from ...config.encrypted_resources import first_minor_for
from ...errors import Day2Error

# This group's objects are the core group's events.
_EVENTS_GROUP = "events.k8s.io"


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
    """Map each resource in these names' groups, such as widgets.example.org, to the path of a version that has it.

    A group's preferred version need not have all its resources, so every version is asked.
    """
    groups = {name.partition(".")[2] for name in names}
    bases = [("", "/api/v1")]
    if groups - {""}:
        for group in api.ask("GET", "/apis").json.get("groups", []):
            versions = dict.fromkeys(each["groupVersion"] for each in (group["preferredVersion"], *group["versions"]))
            bases += [(group["name"], f"/apis/{version}") for version in versions]
    found: dict[str, str] = {}
    for group, base in bases:
        if group == _EVENTS_GROUP or not {group, "*"} & groups:
            continue
        # An aggregated API, which stores nothing here, may be down.
        for each in api.ask("GET", base, also=(404, 503)).json.get("resources", []):
            if {"list", "update"} <= set(each["verbs"]):
                found.setdefault(f"{each['name']}.{group}".rstrip("."), base)
    return found
