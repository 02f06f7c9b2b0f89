"""Stage a host's files for the next step of a rotation. The ordinary renewal and roll do the rest."""

from __future__ import annotations

import contextlib
import glob
import os
from typing import Any, Iterator

from ...config.components import CONTROLLER_MANAGER
from ...config.durations import utc_now
from ...engine import staging
from ...engine.change import Change, writes_of
from ...errors import Day2Error, FormatError
from ...node import files, keyring
from ...node.authorities import ROTATION, SIGNER_FLAG, authority, rotation_key_path, trusted_in
from ...node.certificate_location import CA, KUBECONFIG, KUBESPRAY_NAME, CertificateLocation
from ...node.certificate_status import CertificateStatus
from ...node.files import Write, write_to
from ...node.host import Host
from ...node.inventory import locations
from ...node.pairs import write_pair
from ...node.users import kubeconfig_writes
from ...pki import issue, kubeconfig
from ...pki.certificates import Certificate, bundle, load_certificates
from ...pki.keys import key_pem, load_key
from ...pki.rotation import reaches, trusted_at
from ...records import Json
from . import dropped_key
from .feature import CaRotation
from .observe import ENDED, family_statuses, main_ca, present_ca
from .options import Options

_SIGNING_FLAG = "cluster-signing-cert-file"


def move(host: Host, options: Options) -> Json:
    """`target` has the `old` and `new` CA, which is the `signer`, and whether it is the `only` one to be trusted."""
    family, target = options.family, options.target
    batch = staging.load(host.state, options.stage_name)
    view = host.in_prospect(writes_of(batch.values()))
    statuses = family_statuses(view, family)
    ca = present_ca(statuses)
    if options.sealed:
        _receive(host, family, options.sealed, target["new"])
    signing = load_certificates(target[target["signer"]])
    writes = list(_trust(view, ca, statuses, target))
    flags: dict[str, str] = {}
    if not options.extending:
        writes += [
            host.state.write({**view.note(ROTATION), family: target}, ROTATION),
            *_keys(view, ca, statuses, signing[0], family),
        ]
        writes += _own_signers(view.after(writes), ca, statuses, target)
        writes += _unused_copies(view.after(writes), ca, statuses, target)
        flags = _signer_of_the_manager(view, ca, signing[0], target["only"], writes)
    writes = [write for write in writes if view.read(write.path) != write.content]
    if writes:
        reason = "extended" if options.extending else "a stage of its rotation"
        batch[family] = Change(family, CaRotation.name, reason, writes)
        staging.save(host.state, options.stage_name, batch.values())
    reasons = {name: change.reason for name, change in batch.items()}
    return {"changed": bool(writes), "staged": list(batch), "reasons": reasons, "manager_args": flags}


def clean(host: Host, options: Options) -> Json:
    """Forget a rotation that has ended, and the keys that were kept for it."""
    family, rotations = options.family, host.note(ROTATION)
    ca, ended = main_ca(family_statuses(host, family)), rotations.pop(family, None)
    paths = glob.glob(f"{glob.escape(host.state.path('rotation'))}/{family}-*")
    if (
        ca
        and family == "ca"
        and not any(os.path.realpath(_signer_path(ca)) in each.loads() for each in host.components.values())
    ):
        paths += glob.glob(glob.escape(_signer_path(ca)))
    paths += dropped_key.copies(host.state, ended) if ended else []
    files.place_all(Write(path, None) for path in paths)
    if ended:
        host.state.save({**host.note(ENDED), family: "retire" if ended["signer"] == "new" else "abort"}, ENDED)
        host.state.save(rotations or None, ROTATION)
    return {"changed": bool(ended or paths)}


def _receive(host: Host, family: str, sealed: str, new: str) -> None:
    secret, path = keyring.open_envelope(host.state, sealed), rotation_key_path(host, family, "new")
    if not load_certificates(new)[0].matches(load_key(secret)):
        raise Day2Error("The key that arrived is not the new CA's. Nothing was changed. Run the stage again.")
    host.state.put(Write(path, secret))
    host.state.put(Write(path.replace(".key", ".crt"), new.encode()))


def _trust(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], target: dict[str, Any]
) -> Iterator[Write]:
    """Only where the old CA is trusted. A file with another CA of the same family is none of this rotation's."""
    for status in statuses:
        present = trusted_in(host, status.location.path) if status.location.kind == CA else []
        if reaches(target, present) and present != trusted_at(target, present):
            yield from write_pair(host, status.location.path, trusted_at(target, present), "", None)
    discovery = CertificateLocation("", KUBECONFIG, f"{host.dir}/cluster-info-discovery-kubeconfig.yaml")
    for location in (*locations(host), discovery) if "ca" in ca.families else ():
        with contextlib.suppress(FormatError):
            yield from _trust_of_kubeconfig(host, location, target) if location.kind == KUBECONFIG else ()


def _trust_of_kubeconfig(host: Host, location: CertificateLocation, target: dict[str, Any]) -> list[Write]:
    config = kubeconfig.Kubeconfig(host.read(location.path) or b"")
    named = location.named(config.referenced(kubeconfig.CA))
    present = trusted_in(host, named or location.path)
    wanted = trusted_at(target, present)
    if not reaches(target, present) or set(present) == set(wanted) or not host.may_write(named or location.path):
        return []
    if named:
        return write_pair(host, named, wanted, "", None)
    config.embed(kubeconfig.CA, bundle(wanted))
    return kubeconfig_writes(host, location.path, config)


def _keys(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], signer: Certificate, family: str
) -> Iterator[Write]:
    """The old key is kept until the end, for an abort."""
    old_path = rotation_key_path(host, family, "old")
    if ca.key and not host.exists(old_path):
        host.state.make(os.path.dirname(old_path))
        yield Write(old_path, host.read(ca.location.key_path))
    if ca.key and not signer.matches(ca.key):
        found = authority(host, ca.location.path, [signer])
        if not found:
            raise Day2Error(
                f"{host.name} lacks the key of {signer.subject}. Nothing was changed. Abort the rotation, and start"
                " again."
            )
        copies = (each for each in statuses if each.location.kind == CA and each.key and ca.chain[0].matches(each.key))
        yield from (write_to(each.location.key_path, key_pem(found.key)) for each in copies)


def _own_signers(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], target: dict[str, Any]
) -> Iterator[Write]:
    """A controller-manager may sign with a copy of the CA. That holds the signer alone, whatever else is trusted."""
    manager, signer = host.components.get(CONTROLLER_MANAGER), load_certificates(target[target["signer"]])[0]
    others = {os.path.realpath(path) for path in (_signer_path(ca), *(each.location.path for each in statuses))}
    for flag in (flag for flag in (manager.flags if manager else ()) if SIGNER_FLAG.fullmatch(flag)):
        path, key_path = (manager.path(each) if manager else "" for each in (flag, flag.replace("cert-", "key-")))
        present = trusted_in(host, path)
        if "ca" in ca.families and reaches(target, present) and os.path.realpath(path) not in others:
            found = authority(host, ca.location.path, [signer]) if present != [signer] else None
            yield from write_pair(host, path, [signer], key_path, found.key) if found else ()


def _unused_copies(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], target: dict[str, Any]
) -> Iterator[Write]:
    """Kubespray's etcd hosts store other hosts' certificates too, and it may hand those out again."""
    used = {os.path.realpath(each.location.path) for each in statuses}
    signer, *replaced = (load_certificates(target[side])[0] for side in (target["signer"], "old", "new"))
    paths = [
        path
        for path in glob.glob(f"{glob.escape(os.path.dirname(ca.location.path))}/*.pem")
        if KUBESPRAY_NAME.fullmatch(os.path.basename(path))
    ]
    signing = authority(host, ca.location.path, [signer]) if paths and ca.key else None
    for path in (path for path in paths if os.path.realpath(path) not in used):
        for old in trusted_in(host, path)[:1]:
            if signing and not old.issued_by(signer) and any(old.issued_by(each) for each in replaced):
                new = signing.sign(old, old.public_key, issue.lifetime_of(old), utc_now())
                yield from write_pair(host, path, [new], "", None)


def _signer_of_the_manager(
    host: Host, ca: CertificateStatus, signer: Certificate, only: bool, writes: list[Write]
) -> dict[str, str]:
    """The controller-manager cannot sign with a file that holds two CAs, so meanwhile it gets one of its own."""
    manager, path = host.components.get(CONTROLLER_MANAGER), _signer_path(ca)
    if not manager or "ca" not in ca.families or manager.path(_SIGNING_FLAG) not in (ca.location.path, path):
        return {}
    if not only:
        writes.append(write_to(path, signer.pem, 0o644))
    inside = os.path.join(
        os.path.dirname(manager.flags[_SIGNING_FLAG][-1]), os.path.basename(ca.location.path if only else path)
    )
    return {_SIGNING_FLAG: inside}


def _signer_path(ca: CertificateStatus) -> str:
    return os.path.join(os.path.dirname(ca.location.path), "ca-signer.pem")
