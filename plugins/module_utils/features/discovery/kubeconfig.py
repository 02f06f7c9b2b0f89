"""Write or remove the kubeconfig for kubeadm's file discovery."""

from __future__ import annotations

import base64
import logging
import os
from dataclasses import dataclass, replace
from typing import Any, Sequence

from ...clients import http
from ...config.urls import Endpoint, as_url, endpoint, like
from ...errors import Day2Error, FormatError
from ...node import files
from ...node.files import Write, write_to
from ...node.journal import install
from ...node.state import DEFAULT_DIR, State
from ...pki.certificates import Certificate, bundle, load_certificates
from ...pki.keys import load_key
from ...pki.kubeconfig import CA, CERT, KEY, Kubeconfig, new_kubeconfig
from ...records import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    check_mode: bool = False
    run_id: str = ""
    state_dir: str = ""
    path: str = ""
    state: str = "present"
    server: str = ""
    ca_file: str = ""
    ca_data: str = ""
    token: str = ""
    client_cert_file: str = ""
    client_key_file: str = ""
    api_servers: Sequence[str] = ()
    api_port: int = 6443
    verify: bool = True


def run(options: Options) -> Json:
    result, write = _decide(options)
    if write and not options.check_mode and os.geteuid() and not options.state_dir:
        files.place(write)
    elif write and not options.check_mode:
        # The new file keeps the old one's credentials, so the old one is read again under the lock.
        state = State(options.state_dir or DEFAULT_DIR)
        install(state, options.run_id, lambda: filter(None, [_decide(replace(options, verify=False))[1]]))
    return result


def copy_at(path: str) -> str:
    """Summarize the file's address and CAs. The result equals that of `copy_of` if `run` would leave the file alone."""
    old = _existing(path)
    return _summary(old) if old and not old.user else ""


def copy_of(server: str, ca_data: str) -> str:
    """Summarize the file that `run` would write for this address and CA."""
    return _summary(new_kubeconfig(_server(server), ca_data.encode()))


def _decide(options: Options) -> tuple[dict[str, Any], Write | None]:
    path = options.path
    old = _existing(path)
    result: dict[str, Any] = {"changed": False, "path": path, "server": None, "ca_cert_hashes": [], "warnings": []}
    new = None
    if options.state == "absent":
        write = Write(path, None) if os.path.lexists(path) else None
    else:
        server, cas = _server(options.server), _cas(options)
        new = _wanted(options, server, cas, old)
        result.update(server=server, ca_cert_hashes=list(dict.fromkeys(ca.pin for ca in cas)))
        secret = bool(new.user)
        write = write_to(path, new.render(), 0o600 if secret else 0o644, force_mode=secret)
        if old and (_summary(old), old.user) == (_summary(new), new.user):
            exposed = secret and os.stat(path).st_mode & 0o077
            write = write_to(path, files.read(path), 0o600, force_mode=True) if exposed else None
        elif options.verify:
            others = [like(Endpoint("https", "", options.api_port), each) for each in options.api_servers]
            result["warnings"] = _verify(endpoint(server), cas, others)
    log.debug("%s should be %s, and %s", path, options.state, "changes" if write else "is up to date")
    if write:
        result.update(
            changed=True,
            diff={"before_header": path, "after_header": path, "before": _for_diff(old), "after": _for_diff(new)},
        )
    return result, write


def _existing(path: str) -> Kubeconfig | None:
    try:
        return Kubeconfig(files.read(path) or b"")
    except FormatError as error:
        log.debug("%s is missing or no kubeconfig: %s", path, error)
        return None


def _server(given: str) -> str:
    text = given.strip().rstrip("/")
    if not text or endpoint(text).scheme != "https" or not endpoint(text).host:
        raise Day2Error(
            f"server is {given!r}. Give the API's address, such as https://192.0.2.10:6443. Nothing was changed."
        )
    return as_url(text)


def _cas(options: Options) -> list[Certificate]:
    label, data = "ca_data", (options.ca_data).encode()
    try:
        if not data:
            label = options.ca_file or "/etc/kubernetes/pki/ca.crt"
            data = _read(label)
        elif b"-----" not in data:
            try:
                data = base64.b64decode(data)
            except ValueError:
                log.debug("ca_data is not base64, so it is parsed as it is")
        return load_certificates(data)
    except FormatError as error:
        raise Day2Error(
            f"{label} cannot be used as the CA: {error}. Nothing was changed. Give the cluster's ca.crt."
        ) from None


def _read(path: str) -> bytes:
    data = files.read(path)
    if data is None:
        raise FormatError("it does not exist")
    return data


def _wanted(options: Options, server: str, cas: Sequence[Certificate], old: Kubeconfig | None) -> Kubeconfig:
    """Build the new kubeconfig. The old file's credentials stay, unless the options give others."""
    token, cert, key = options.token, options.client_cert_file, options.client_key_file
    kept = old.user if old and not (token or cert) else {}
    config = new_kubeconfig(server, bundle(cas), "discovery" if token or cert or kept else "", token or "")
    config.user.update(kept)
    if cert and key:
        try:
            chain = load_certificates(_read(cert))
            if not chain[0].matches(load_key(_read(key))):
                raise FormatError("they are not a pair")
        except FormatError as error:
            raise Day2Error(f"{cert} and {key} cannot be used: {error}. Nothing was changed.") from None
        config.embed(CERT, bundle(chain))
        config.embed(KEY, _read(key))
    return config


def _embedded_cas(config: Kubeconfig) -> list[Certificate]:
    try:
        return load_certificates(config.embedded(CA) or b"")
    except FormatError as error:
        log.debug("the discovery file embeds no readable CA: %s", error)
        return []


def _summary(config: Kubeconfig) -> str:
    """Return the address and the CAs in a form that does not depend on how the file spells them."""
    server = config.server
    try:
        server = str(endpoint(server)) if "://" in server else server
    except FormatError:
        log.debug("the discovery file's server is no URL, so it is compared as text")
    return " ".join([server, *sorted({ca.fingerprint for ca in _embedded_cas(config)})])


def _for_diff(config: Kubeconfig | None) -> str:
    if not config:
        return ""
    cas = "".join(f"ca: {ca.subject} {ca.pin}\n" for ca in _embedded_cas(config))
    return f"server: {config.server}\n{cas}credentials: {'yes' if config.user else 'no'}\n"


def _verify(server: Endpoint, cas: Sequence[Certificate], others: Sequence[Endpoint]) -> list[str]:
    """Check the CA and the endpoint's name against a live API server, and return warnings.

    Every API server of a cluster has the endpoint among its SANs, so any one that answers will do.
    """
    context = http.tls(bundle(cas))
    warnings: list[str] = []
    for target in dict.fromkeys([server, *others]):
        try:
            served = Certificate(http.served(target, context))
        except http.Distrusted as error:
            raise Day2Error(
                f"The CA does not vouch for the API server ({error}). Nothing was changed. Check the CA and the"
                " address."
            ) from None
        except http.Unreachable as error:
            log.debug("the discovery file cannot be verified against %s: %s", target, error)
            warnings = warnings or [f"The endpoint cannot be reached from this host now ({error})."]
            continue
        if not served.covers(server.host):
            raise Day2Error(
                f"{server.host} is not among the SANs of the API server at {target} ({', '.join(served.sans)}), so a"
                " join would fail. Nothing was changed. Add it to day2_apiserver_sans and run day2.kubeadm.renew."
            )
        return warnings
    return [f"{warnings[0]} No other API server answers either, so the discovery file is not verified."]
