"""Have Vault's PKI sign requests. This runs in the controller's process, so the token reaches no disk and no host."""

from __future__ import annotations

import json
import os
from http.client import HTTPException
from typing import Sequence
from urllib.error import HTTPError
from urllib.parse import quote

from ansible.module_utils.urls import ConnectionError as UrlError
from ansible.module_utils.urls import open_url

from ..module_utils.errors import Day2Error, describe
from ..module_utils.pki.certificates import certificates_in
from ..module_utils.records import Json
from .driver.steps import Link
from .settings.variables import Variables

_USAGES = {"serverAuth": "ServerAuth", "clientAuth": "ClientAuth"}


def sign(link: Link, requests: Sequence[Json]) -> dict[str, str]:
    """Return the certificates by name. Vault's usual environment variables stand in for ours."""
    own = link.variables
    given = Variables(
        lambda name: own.raw(f"day2_vault_{name}") or os.environ.get(f"VAULT_{name.upper()}"), folders=own.folders
    )
    vault = _Vault(given)
    vault.log_in(given, link)
    mounts = [mount.strip("/") for mount in given.names("mounts") or ["pki"]]
    chains = {mount: vault.ask(f"{mount}/cert/ca_chain")["data"]["certificate"] for mount in mounts}
    role = f"/{quote(given.text('role'))}" if given.text("role") else ""
    return {each["name"]: vault.sign(each, _mount_for(each, chains), role) for each in requests}


class _Vault:
    def __init__(self, given: Variables) -> None:
        self._address, self._ca_path = given.text("addr").rstrip("/"), given.input_path("cacert") or None
        self._headers = {"X-Vault-Namespace": given.text("namespace")} if given.text("namespace") else {}

    def log_in(self, given: Variables, link: Link) -> None:
        token, secret_id = given.text("token").strip(), given.text("secret_id").strip()
        link.note_secrets([token, secret_id])
        if not self._address or not (token or secret_id):
            raise Day2Error("Set day2_vault_addr, and day2_vault_token or an AppRole. Nothing was changed.")
        if secret_id:
            login = {"role_id": given.text("role_id"), "secret_id": secret_id}
            token = self.ask("auth/approle/login", login)["auth"]["client_token"]
            link.note_secrets([token])
        self._headers["X-Vault-Token"] = token

    def sign(self, request: Json, mount: str, role: str) -> str:
        """Use sign-verbatim. The endpoint `sign` would take the groups from the role, and not from the request."""
        usages = [_USAGES[each] for each in request["usages"] if each in _USAGES]
        body = {"csr": request["csr"], "ttl": request["validity"], "ext_key_usage": usages}
        body["key_usage"] = ["DigitalSignature", "KeyEncipherment"]
        data = self.ask(f"{mount}/sign-verbatim{role}", body)["data"]
        return "\n".join([data["certificate"], *(data.get("ca_chain") or [])])

    def ask(self, path: str, body: Json | None = None) -> Json:
        url = f"{self._address}/v1/{path}"
        try:
            data = json.dumps(body) if body else None
            with open_url(url, data, self._headers, ca_path=self._ca_path, timeout=30, use_netrc=False) as answer:
                return dict(json.load(answer))
        except HTTPError as error:
            said = f"HTTP {error.code}: {' '.join(error.read(300).decode(errors='replace').split())}"
        except (OSError, UrlError, HTTPException, ValueError) as error:
            said = describe(error)
        raise Day2Error(f"Vault did not answer {url} ({said}). Nothing was changed. Correct that, then run again.")


def _mount_for(request: Json, chains: dict[str, str]) -> str:
    """Return the mount whose CA is the request's, or else is nearest below it."""
    depths = [
        (depth, mount)
        for mount, chain in chains.items()
        for depth, ca in enumerate(certificates_in(chain))
        if ca.pin in request["ca_pins"]
    ]
    if not depths:
        raise Day2Error(
            f"None of Vault's mounts ({', '.join(chains)}) has the CA of {request['name']}, {request['issuer']}. "
            "Nothing was changed. Add the right one to day2_vault_mounts."
        )
    return min(depths)[1]
