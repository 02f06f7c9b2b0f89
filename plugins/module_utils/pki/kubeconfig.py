"""Kubeconfig files."""

from __future__ import annotations

import base64
import binascii
import re
from typing import Any

from ..config import documents
from ..config.documents import mapping, mappings
from ..config.rewrite import rewrite
from ..errors import FormatError

CA, CERT, KEY = "certificate-authority", "client-certificate", "client-key"


class Kubeconfig:
    """A parsed kubeconfig, with the cluster and the user of its current context."""

    def __init__(self, data: bytes | str) -> None:
        self._data = data
        self.config = documents.load(data, "a kubeconfig")
        if not self.config.get("clusters"):
            raise FormatError("it is not a kubeconfig: it names no cluster")
        context = self._pick("context", self.config.get("current-context"))
        self.cluster = self._pick("cluster", context.get("cluster"))
        self.user = {} if context and not context.get("user") else self._pick("user", context.get("user"))
        self.server = _short_text(self.cluster.get("server"), "server")

    def embedded(self, field: str) -> bytes | None:
        text = self._section_of(field).get(f"{field}-data")
        return decoded(str(text), f"{field}-data") if text else None

    def referenced(self, field: str) -> str:
        """Return the path of the file that holds a field, or an empty string. Embedded data wins over a file."""
        section = self._section_of(field)
        return "" if section.get(f"{field}-data") else _short_text(section.get(field), field)

    def point_to(self, server: str) -> None:
        self.server = self.cluster["server"] = server

    def embed(self, field: str, data: bytes) -> None:
        self._replace(field, field, f"{field}-data", base64.b64encode(data).decode())

    def refer(self, field: str, path: str) -> None:
        self._replace(field, f"{field}-data", field, path)

    def render(self) -> bytes:
        return rewrite(self._data, self.config).encode()

    def _replace(self, field: str, old: str, new: str, value: str) -> None:
        section, kind = self._section_of(field), "cluster" if field == CA else "user"
        if not any(entry.get(kind) is section for entry in mappings(self.config.get(f"{kind}s"), kind)):
            raise FormatError(f"it has no {kind} to hold the {field}")
        section.pop(old, None)
        section[new] = value

    def _section_of(self, field: str) -> dict[str, Any]:
        return self.cluster if field == CA else self.user

    def _pick(self, kind: str, name: Any) -> dict[str, Any]:
        entries = mappings(self.config.get(f"{kind}s"), f"its list of {kind}s")
        name = _short_text(name, f"choice of {kind}")
        if name or len(entries) > 1:
            entries = [entry for entry in entries if str(entry.get("name") or "") == name]
            if len(entries) != 1:
                problem = f"{len(entries)} {kind}s named {name}" if name else f"several {kind}s and no current-context"
                raise FormatError(f"it has {problem}, so it is not clear which is meant")
        if not entries:
            return {}
        entries[0][kind] = mapping(entries[0].get(kind), f"its {kind}")
        return entries[0][kind]


def decoded(text: str, field: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except (binascii.Error, ValueError):
        raise FormatError(f"its {field} is not base64") from None


def _short_text(value: Any, what: str) -> str:
    """Return a name, path or URL, and refuse what looks like a misplaced key, since messages quote these values."""
    if isinstance(value, (dict, list)) or re.search(r"-----|LS0tLS|\n.|[A-Za-z0-9+/]{150}", str(value)):
        raise FormatError(f"its {what} holds data, where a name, path or URL belongs")
    return str(value or "").strip()


def new_kubeconfig(server: str, ca: bytes, user: str = "", token: str = "") -> Kubeconfig:
    """Build a kubeconfig. Without a user, it has the shape of kube-public/cluster-info."""
    name = "kubernetes" if user else ""
    context = f"{user}@{name}" if user else ""
    config = {
        "apiVersion": "v1",
        "clusters": [{"cluster": {f"{CA}-data": base64.b64encode(ca).decode(), "server": server}, "name": name}],
        "contexts": [{"context": {"cluster": name, "user": user}, "name": context}] if user else None,
        "current-context": context,
        "kind": "Config",
        "users": [{"name": user, "user": {"token": token} if token else {}}] if user else None,
    }
    return Kubeconfig(documents.dump(config))
