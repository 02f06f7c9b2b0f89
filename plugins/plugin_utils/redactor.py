"""Hide secrets on the controller. Ansible prints every result, so none may hold one in clear.

In text for people a secret is masked. In data that a later task needs it is sealed, with a key that ends with the run.
"""

from __future__ import annotations

import base64
import functools
import hmac
import os
import re
from dataclasses import dataclass, field
from typing import Any, Callable, Collection

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..module_utils.config.secrets import MASK, PROSE, Secrets, occurs, rewritten, texts
from ..module_utils.errors import Day2Error
from .run_state import RunState

# Under these keys, options and results carry the user's own values.
CARRIED = (
    *("flags", "extra_args", "extra_envs", "extra_volumes", "settings", "lasting", "config"),
    *("sans", "server", "token", "kubespray", "files", "fields"),
)
_PRINTED = (*PROSE, "module_stdout", "module_stderr", "exception")
# These may quote what a host has, which may have come from a vault in an earlier task or by way of another tool.
_QUOTING = (*_PRINTED, "config", "sans")
_SEALED = re.compile("day2-sealed:([A-Za-z0-9_=-]+)")


@dataclass(frozen=True)
class _SealingKeys:
    cipher: bytes = field(default_factory=lambda: os.urandom(32))
    nonces: bytes = field(default_factory=lambda: os.urandom(32))


class Redactor(Secrets):
    def __init__(self, state: RunState, vaulted: Callable[[], Collection[str]]) -> None:
        super().__init__()
        self._state, self._vaulted = state, functools.lru_cache(None)(vaulted)

    def note_vaulted(self, data: Any) -> None:
        """Note the vaulted values that occur in the data. Vaults are slow to open, so only if it holds any text."""
        used = texts(data)
        if used:
            self.give(secret for secret in self._vaulted() if any(occurs(secret, each) for each in used))

    def unsealed(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return a module's options as the host must get them, and note the secrets among them."""
        options = rewritten(options, {}, self._unseal)
        self.note_vaulted([options.get(key) for key in CARRIED])
        self.learn(options)
        return options

    def redacted(self, result: dict[str, Any]) -> dict[str, Any]:
        """Return a result as Ansible may print it."""
        self.flags.update(texts(result.pop("secret_flags", None)))
        self.note_vaulted(_below(result, _QUOTING))
        self.learn(result)
        if not self:
            return result
        return rewritten(result, {**dict.fromkeys(_PRINTED, self.shown), **dict.fromkeys(CARRIED, self._seal)})

    def shown(self, text: str) -> str:
        """Return text as people may see it."""
        self.note_vaulted(text)
        return self.mask(without_sealed(text))

    @functools.cached_property
    def _keys(self) -> _SealingKeys:
        with self._state.held(_SealingKeys) as keys:
            return keys

    def _seal(self, text: str) -> str:
        """Encrypt text that holds a secret. Equal values look equal, so that hosts' results can be compared."""
        if _SEALED.fullmatch(text) or not self.holds(text):
            return text
        data = text.encode(errors="surrogatepass")
        nonce = hmac.digest(self._keys.nonces, data, "sha256")[:12]
        sealed = nonce + AESGCM(self._keys.cipher).encrypt(nonce, data, None)
        return "day2-sealed:" + base64.urlsafe_b64encode(sealed).decode()

    def _unseal(self, text: str) -> str:
        if not _SEALED.fullmatch(text):
            return text
        try:
            data = base64.urlsafe_b64decode(text.partition(":")[2])
            secret = AESGCM(self._keys.cipher).decrypt(data[:12], data[12:], None).decode(errors="surrogatepass")
        except (InvalidTag, ValueError):
            raise Day2Error("An option holds a secret that another run has sealed. Give the value itself.") from None
        self.give([secret])
        return secret


def without_sealed(text: str) -> str:
    return _SEALED.sub(MASK, text)


def _below(result: dict[str, Any], keys: Collection[str]) -> list[str]:
    """Return all text that stands below one of these keys."""
    found: list[str] = []

    def collect(text: str) -> str:
        found.append(text)
        return text

    rewritten(result, dict.fromkeys(keys, collect))
    return found
