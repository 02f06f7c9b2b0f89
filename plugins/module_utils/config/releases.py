"""Versions of Kubernetes and etcd, and the images that have them."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..errors import Day2Error

# Before etcd goes to one of these minor releases, each member must have run this patch of the one before.
_ETCD_FIRST = {(3, 6): "3.5.32-0", (3, 7): "3.6.11-0"}


class Release(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"

    @property
    def series(self) -> tuple[int, int]:
        return self.major, self.minor


def release_in(text: str) -> Release | None:
    """Return the first version in a tag, or in what a program prints."""
    found = re.search(r"([0-9]{1,3})\.([0-9]{1,3})\.([0-9]{1,3})", text)
    return Release(*map(int, found.groups())) if found else None


def release(text: str) -> Release:
    found = release_in(text)
    if not found:
        raise Day2Error(f"{text!r} has no version such as 1.34.3")
    return found


def tag_of(image: str) -> str:
    return image.partition("@")[0].rpartition("/")[2].partition(":")[2]


def with_tag(image: str, tag: str) -> str:
    """Return the image with another tag, and without a digest."""
    folder, slash, name = image.partition("@")[0].rpartition("/")
    return f"{folder}{slash}{name.partition(':')[0]}:{tag}"


def etcd_path(present: str, wanted: str, is_asked_for: bool) -> list[str]:
    """Return the tags through which a member goes, `wanted` last. etcd only goes forward."""
    now, goal = release(present), release(wanted)
    if goal < now and is_asked_for:
        raise Day2Error(f"etcd runs {now}, and does not go back to {goal}. Unset day2_etcd_version")
    if goal.series > (now.major, now.minor + 1):
        raise Day2Error(
            f"etcd runs {now}, and goes only one minor release at a time, not to {goal}. First set day2_etcd_version to"
            f" a {now.major}.{now.minor + 1}"
        )
    first = _ETCD_FIRST.get(goal.series) if goal.series > now.series else None
    return [*([first] if first and now < release(first) else []), present if goal < now else wanted]
