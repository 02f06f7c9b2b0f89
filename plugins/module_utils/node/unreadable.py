"""Files that may hold or lead to a certificate, and that cannot be read."""

from __future__ import annotations

import os
import re
from typing import Iterator, Sequence

from ..config.components import KUBELET
from ..errors import FormatError
from ..pki import kubeconfig
from ..pki.certificates import load_certificates
from ..pki.pem import blocks
from .certificate_location import CertificateLocation
from .component import Component
from .extras import other_pods, references_of
from .host import Host
from .inventory import locations
from .references import CREDENTIAL_NAME, Reference, follow, texts_in
from .static_pod import StaticPod
from .tolerated import tolerates

# Other people's programs have formats of their own, so only a file that hints at a certificate is reported.
_HINT = re.compile(rb"(?i)cert|kubeconfig|\.crt|\.pem")


def unreadable_files(host: Host, named_elsewhere: Sequence[str] = ()) -> list[str]:
    """Name each such file, with the cause and the next step. One with its own entry in the report is left out."""
    known = [location for location in locations(host) if not location.inline]
    listed = {os.path.realpath(path) for location in known for path in (location.path, location.key_path) if path}
    found = {os.path.realpath(path): (path, cause) for path, cause in _causes(host, known)}
    return [
        f"{path} cannot be read: {cause}. Keys and certificates that it holds or leads to may go unchecked. Repair or"
        " restore it"
        for real, (path, cause) in found.items()
        if real not in listed and real not in named_elsewhere
    ]


def _causes(host: Host, known: Sequence[CertificateLocation]) -> Iterator[tuple[str, str]]:
    for name, component in host.components.items():
        if name != KUBELET:
            yield from _of_component(host, component)
    ours = [os.path.realpath(location.path) for location in known if location.families]
    pods, broken = other_pods(host)
    yield from broken.items()
    for pod in pods:
        for reference in (each for found in references_of(host, pod, ours) for each in found):
            if not reference.data or _HINT.search(reference.data):
                yield from _damage(reference)


def _of_component(host: Host, component: Component) -> Iterator[tuple[str, str]]:
    named: dict[str, str] = {}

    def note(path: str) -> str:
        return named.setdefault(path, component.host_path(path))

    references = {each.path: each for each in follow(component.inputs(), note, host.read)}
    for reference in references.values():
        yield from _damage(reference)
    manifest = component.manifest if isinstance(component, StaticPod) else None
    for inside, path in named.items():
        is_on_host = host.may_write(path) and (not manifest or manifest.mount_of(inside))
        cause = _loss(host, component, path) if is_on_host and path not in references else None
        if cause and not tolerates(host, host, component.name, path):
            yield path, cause


def _loss(host: Host, component: Component, path: str) -> str | None:
    """Say what is wrong at a path where neither PEM nor a configuration was found, if one of them belongs there."""
    is_expected = CREDENTIAL_NAME.search(path)
    if not host.exists(path):
        return "it does not exist" if is_expected or os.path.realpath(path) in component.loads() else None
    if not is_expected or not os.path.isfile(path):
        return None
    data = host.read(path) or b""
    if not data.strip(b"\0 \t\r\n"):
        return "it is empty"
    # A .conf may be in any format, such as a cloud provider's INI.
    return None if path.endswith(".conf") else "it holds neither PEM blocks nor a configuration"


def _damage(reference: Reference) -> Iterator[tuple[str, str]]:
    try:
        if reference.problem:
            raise FormatError(reference.problem)
        if reference.document is None and any(block.label == "CERTIFICATE" for block in blocks(reference.data)):
            load_certificates(reference.data)
        for key, text in texts_in(reference.document):
            if text and key in (f"{kubeconfig.CERT}-data", f"{kubeconfig.CA}-data"):
                load_certificates(kubeconfig.decoded(text, key))
            elif "-----BEGIN CERTIFICATE-----" in text:
                load_certificates(text)
    except FormatError as error:
        yield reference.path, str(error)
