"""Sign other hosts' requests, on a host that holds the CA's key."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from ..config.durations import duration, utc_now
from ..errors import Day2Error, FormatError
from ..node import staging
from ..node.host import Host
from ..node.inventory import CA, Slot, slots
from ..node.state import plain_name
from ..pki.certificates import Certificate, bundle, load_certificates
from ..pki.requests import Request, worker_objection
from .authorities import authority, trusted_in


def run(options: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    host, now = Host.from_options(options), utc_now()
    if options.get("stage_id"):
        host = host.after(staging.writes_of(staging.load(host.state, plain_name(options["stage_id"], "stage_id"))))
    cas = [slot for slot in slots(host) if slot.kind == CA]
    certificates, unsigned = {}, []
    for entry in options["requests"]:
        name = entry.get("name")
        try:
            if not name or not entry.get("csr") or not (entry.get("ca_pins") or entry.get("ca")):
                raise Day2Error("a request needs `name`, `csr`, and `ca` or `ca_pins`")
            chain = _sign(host, cas, entry, options.get("only_for"), now)
        except Day2Error as error:
            raise Day2Error(f"Not signing {name} on {host.name}: {error}. Nothing was signed.") from None
        if not chain:
            unsigned.append(name)
        else:
            certificates[name] = "" if check_mode else bundle(chain).decode()
    return {"changed": bool(certificates), "certificates": certificates, "unsigned": unsigned}


def _sign(
    host: Host, cas: list[Slot], entry: dict[str, Any], only_for: list[str] | None, now: datetime
) -> list[Certificate]:
    request = Request(entry["csr"])
    if request.is_ca:
        raise Day2Error("it asks to be a CA")
    for slot in cas:
        trusted = trusted_in(host, slot.path)
        wanted = [ca for ca in trusted if ca.pin in (entry.get("ca_pins") or []) or slot.name == entry.get("ca")]
        try:
            signer = authority(host, slot.path, slot.family, wanted) if wanted else None
        except FormatError as error:
            raise Day2Error(f"{slot.key_path} cannot be read: {error}. Restore it") from None
        if not signer:
            continue
        if signer.ends <= now:
            raise Day2Error(
                f"{slot.path} expired on {signer.ends:%Y-%m-%d}. Run day2.kubeadm.rotate_ca with day2_ca_stage=extend"
            )
        if only_for is not None:
            _hold_to_own_identity(request, entry, only_for, slot, trusted)
        return [signer.sign(request, request.public_key, duration(entry.get("validity") or "365d", "validity"), now)]
    return []


def _hold_to_own_identity(
    request: Request, entry: dict[str, Any], hosts: list[str], ca: Slot, trusted: list[Certificate]
) -> None:
    # Access to etcd is access to everything, so there a worker gets only what it can show that it had.
    names = [f"system:node:{name.lower()}" for name in hosts] if ca.family == "ca" else []
    previous = load_certificates(entry["previous"])[0] if entry.get("previous") else None
    proof = Request(entry["proof"]) if entry.get("proof") else None
    objection = worker_objection(request, names, previous, proof, trusted)
    if objection:
        raise Day2Error(objection)
