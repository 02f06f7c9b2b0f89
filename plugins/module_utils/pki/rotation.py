"""The stages of a rotation, and which CAs are trusted at each."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from .certificates import Certificate, load_certificates

NONE, TRUST, ISSUE, RETIRE, ABORT = "none", "trust", "issue", "retire", "abort"
_STAGES = {("old", False): TRUST, ("new", False): ISSUE, ("new", True): RETIRE, ("old", True): ABORT}


def stage_of(record: Mapping[str, Any] | None) -> str:
    """Return the stage of a rotation's record. `signer` is "old" or "new", and `only` drops trust in the other CA."""
    return _STAGES[record["signer"], record["only"]] if record else NONE


def reaches(target: dict[str, Any], cas: Iterable[Certificate]) -> bool:
    """Return whether the rotation's old or new CA is among `cas`."""
    return bool({load_certificates(target[side])[0].pin for side in ("old", "new")} & {ca.pin for ca in cas})


def trusted_at(target: dict[str, Any], present: list[Certificate]) -> list[Certificate]:
    """Return the CA bundle for a rotation's target. Unrelated CAs stay.

    The signing CA comes first, since kubeadm uses the first certificate.
    """
    other = "old" if target["signer"] == "new" else "new"
    signing, rest = (load_certificates(target[side]) for side in (target["signer"], other))
    replaced = {ca.pin for ca in (*signing, *rest)}
    return list(
        dict.fromkeys([*signing, *([] if target["only"] else rest), *(ca for ca in present if ca.pin not in replaced)])
    )
