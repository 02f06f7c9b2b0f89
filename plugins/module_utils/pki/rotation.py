"""The stages of a rotation, and which CAs are trusted at each."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from .certificates import Certificate, load_certificates

NONE, TRUST, ISSUE, RETIRE, ABORT = "none", "trust", "issue", "retire", "abort"
_STAGES = {("old", False): TRUST, ("new", False): ISSUE, ("new", True): RETIRE, ("old", True): ABORT}


def stage_of(note: Mapping[str, Any] | None) -> str:
    return _STAGES[note["signer"], note["only"]] if note else NONE


def reaches(target: dict[str, Any], cas: Iterable[Certificate]) -> bool:
    """Whether the old or the new CA is among these."""
    return bool({load_certificates(target[side])[0].pin for side in ("old", "new")} & {ca.pin for ca in cas})


def trusted_at(target: dict[str, Any], present: list[Certificate]) -> list[Certificate]:
    """The signer comes first, since kubeadm takes the first for the CA. Unrelated CAs stay."""
    other = "old" if target["signer"] == "new" else "new"
    signing, rest = (load_certificates(target[side]) for side in (target["signer"], other))
    replaced = {ca.pin for ca in (*signing, *rest)}
    return list(
        dict.fromkeys([*signing, *([] if target["only"] else rest), *(ca for ca in present if ca.pin not in replaced)])
    )
