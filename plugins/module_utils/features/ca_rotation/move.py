"""Stage a host's files for the next step of a rotation. The ordinary renewal and roll do the rest."""

from __future__ import annotations

import glob
import logging
import os
from typing import Any, Iterator

from ...config.components import CONTROLLER_MANAGER
from ...config.durations import utc_now
from ...engine import staging
from ...engine.change import Change, writes_of
from ...errors import Day2Error, FormatError
from ...node import files, keyring
from ...node.authorities import ROTATION, SIGNER_FLAG, SIGNING_FLAG, authority, rotation_key_path, trusted_in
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

log = logging.getLogger(__name__)


def move(host: Host, options: Options) -> Json:
    """Stage the CA bundles, kubeconfigs and keys that bring this host to `options.target`."""
    family, target = options.family, options.target
    batch = staging.load(host.state, options.stage_name)
    view = host.as_it_will_be(writes_of(batch.values()))
    statuses = family_statuses(view, family)
    ca = present_ca(statuses)
    if options.sealed:
        _receive(host, family, options.sealed, target["new"])
    signing = load_certificates(target[target["signer"]])
    writes = list(_trust_writes(view, ca, statuses, target))
    flags: dict[str, str] = {}
    if not options.extending:
        writes += [
            host.state.write({**view.note(ROTATION), family: target}, ROTATION),
            *_key_writes(view, ca, statuses, signing[0], family),
        ]
        writes += _signer_copy_writes(view.after(writes), ca, statuses, target)
        writes += _master_copy_writes(view.after(writes), ca, statuses, target)
        flags = _controller_manager_flags(view, ca, signing[0], target["only"], writes)
    writes = [write for write in writes if view.read(write.path) != write.content]
    log.debug("rotation of %s: the %s CA signs; staging %s", family, target["signer"], [write.path for write in writes])
    if writes:
        reason = "extended" if options.extending else "a stage of its rotation"
        batch[family] = Change(family, CaRotation.name, reason, writes)
        staging.save(host.state, options.stage_name, batch.values())
    reasons = {name: change.reason for name, change in batch.items()}
    return {"changed": bool(writes), "staged": list(batch), "reasons": reasons, "manager_args": flags}


def clean(host: Host, options: Options) -> Json:
    """Delete the record of a rotation that has ended, and the keys that were kept for it."""
    family, rotations = options.family, host.note(ROTATION)
    ca, ended = main_ca(family_statuses(host, family)), rotations.pop(family, None)
    paths = glob.glob(f"{glob.escape(host.state.path('rotation'))}/{family}-*")
    if (
        ca
        and family == "ca"
        and not any(os.path.realpath(_signer_path(ca)) in each.loads() for each in host.components.values())
    ):
        paths += glob.glob(glob.escape(_signer_path(ca)))
    if ended:
        paths += dropped_key.copies(host.state, ended)
    log.debug("cleaning up after the rotation of %s: deleting %s", family, paths)
    files.place_all(Write(path, None) for path in paths)
    if ended:
        host.state.save({**host.note(ENDED), family: "retire" if ended["signer"] == "new" else "abort"}, ENDED)
        host.state.save(rotations or None, ROTATION)
    return {"changed": bool(ended or paths)}


def _receive(host: Host, family: str, sealed: str, new: str) -> None:
    """Decrypt the new CA's key, and store it in the state folder with its certificate."""
    secret, path = keyring.open_envelope(host.state, sealed), rotation_key_path(host, family, "new")
    if not load_certificates(new)[0].matches(load_key(secret)):
        raise Day2Error("The key that arrived is not the new CA's. Nothing was changed. Run the stage again.")
    host.state.put(Write(path, secret))
    host.state.put(Write(path.replace(".key", ".crt"), new.encode()))


def _trust_writes(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], target: dict[str, Any]
) -> Iterator[Write]:
    """Update the bundles and kubeconfigs that trust the rotation's CAs.

    Files that trust only other CAs stay as they are.
    """
    for status in statuses:
        present = trusted_in(host, status.location.path) if status.location.kind == CA else []
        if reaches(target, present) and present != trusted_at(target, present):
            yield from write_pair(host, status.location.path, trusted_at(target, present), "", None)
    if "ca" not in ca.families:
        return
    discovery = CertificateLocation("", KUBECONFIG, f"{host.dir}/cluster-info-discovery-kubeconfig.yaml")
    for location in (*locations(host), discovery):
        if location.kind != KUBECONFIG:
            continue
        try:
            yield from _trust_of_kubeconfig(host, location, target)
        except FormatError as error:
            log.debug("%s is missing or unreadable, so its CAs are not updated: %s", location.path, error)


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


def _key_writes(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], signer: Certificate, family: str
) -> Iterator[Write]:
    """Put the signing CA's key in place. The old key is kept in the state folder until the end, for an abort."""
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


def _signer_copy_writes(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], target: dict[str, Any]
) -> Iterator[Write]:
    """Update the controller-manager's own copies of the CA.

    Each holds only the CA that signs, whatever else is trusted.
    """
    manager, signer = host.components.get(CONTROLLER_MANAGER), load_certificates(target[target["signer"]])[0]
    others = {os.path.realpath(path) for path in (_signer_path(ca), *(each.location.path for each in statuses))}
    if not manager or "ca" not in ca.families:
        return
    for flag in filter(SIGNER_FLAG.fullmatch, manager.flags):
        path, key_path = manager.path(flag), manager.path(flag.replace("cert-", "key-"))
        present = trusted_in(host, path)
        if reaches(target, present) and os.path.realpath(path) not in others and present != [signer]:
            found = authority(host, ca.location.path, [signer])
            if found:
                yield from write_pair(host, path, [signer], key_path, found.key)


def _master_copy_writes(
    host: Host, ca: CertificateStatus, statuses: list[CertificateStatus], target: dict[str, Any]
) -> Iterator[Write]:
    """Reissue the other hosts' certificates that Kubespray stores on an etcd host, since it may hand them out again."""
    used = {os.path.realpath(each.location.path) for each in statuses}
    signer, *replaced = (load_certificates(target[side])[0] for side in (target["signer"], "old", "new"))
    paths = [
        path
        for path in glob.glob(f"{glob.escape(os.path.dirname(ca.location.path))}/*.pem")
        if KUBESPRAY_NAME.fullmatch(os.path.basename(path))
    ]
    signing = authority(host, ca.location.path, [signer]) if paths and ca.key else None
    if not signing:
        return
    for path in paths:
        if os.path.realpath(path) in used:
            continue
        old = next(iter(trusted_in(host, path)), None)
        if old and not old.issued_by(signer) and any(old.issued_by(each) for each in replaced):
            new = signing.sign(old, old.public_key, issue.lifetime_of(old), utc_now())
            yield from write_pair(host, path, [new], "", None)


def _controller_manager_flags(
    host: Host, ca: CertificateStatus, signer: Certificate, only: bool, writes: list[Write]
) -> dict[str, str]:
    """Return the controller-manager's signing flag, and add the file that it names to `writes`.

    The controller-manager cannot sign with a file that holds two CAs, so it gets a file of its own while both are
    trusted.
    """
    manager, path = host.components.get(CONTROLLER_MANAGER), _signer_path(ca)
    if not manager or "ca" not in ca.families or manager.path(SIGNING_FLAG) not in (ca.location.path, path):
        return {}
    if not only:
        writes.append(write_to(path, signer.pem, 0o644))
    inside = os.path.join(
        os.path.dirname(manager.flags[SIGNING_FLAG][-1]), os.path.basename(ca.location.path if only else path)
    )
    return {SIGNING_FLAG: inside}


def _signer_path(ca: CertificateStatus) -> str:
    return os.path.join(os.path.dirname(ca.location.path), "ca-signer.pem")
