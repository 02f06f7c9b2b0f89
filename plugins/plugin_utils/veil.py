"""Secrets on the controller. Ansible prints every result, so none may hold one in clear.

In text for people a secret is masked. In data that a later task needs it is sealed, with a key that ends with the run.
"""

from __future__ import annotations

import base64
import functools
import hmac
import os
import re
from typing import Any, Callable, Collection

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..module_utils.config.secrets import MASK, PROSE, Secrets, occurs, rewritten, texts
from ..module_utils.errors import Day2Error
from .run_folder import shared_note

# Under these keys, options and results carry the user's own values.
CARRIED = (
    *("flags", "extra_args", "extra_envs", "extra_volumes", "settings", "lasting", "config"),
    *("sans", "server", "token", "kubespray", "files", "fields"),
)
_PRINTED = (*PROSE, "module_stdout", "module_stderr", "exception")
# These may quote what a host has, which may have come from a vault in an earlier task or by way of another tool.
_QUOTING = (*_PRINTED, "config", "sans")
_SEALED = re.compile("day2-sealed:([A-Za-z0-9_=-]+)")


class Veil(Secrets):
    def __init__(self, vaulted: Callable[[], Collection[str]]) -> None:
        super().__init__()
        self._vaulted = functools.lru_cache(None)(vaulted)

    def admit(self, data: Any) -> None:
        """Note the vaulted values that occur in this. Vaults are slow to open, so only where there is text."""
        used = texts(data)
        self.give(secret for secret in (self._vaulted() if used else ()) if any(occurs(secret, each) for each in used))

    def opened(self, options: dict[str, Any]) -> dict[str, Any]:
        """Options as the host must get them."""

        def unseal(text: str) -> str:
            if not _SEALED.fullmatch(text):
                return text
            secret = _decrypt(text)
            self.give([secret])
            return secret

        options = rewritten(options, {}, unseal)
        self.admit([options.get(key) for key in CARRIED])
        self.learn(options)
        return options

    def drawn_over(self, result: dict[str, Any]) -> dict[str, Any]:
        self.flags.update(texts(result.pop("secret_flags", None)))
        self.admit(_below(result, _QUOTING))
        self.learn(result)
        if not self:
            return result
        return rewritten(result, {**dict.fromkeys(_PRINTED, self.shown), **dict.fromkeys(CARRIED, self._seal)})

    def shown(self, text: str) -> str:
        self.admit(text)
        return self.mask(without_sealed(text))

    def _seal(self, text: str) -> str:
        return _encrypt(text) if not _SEALED.fullmatch(text) and self.holds(text) else text


def _below(result: dict[str, Any], keys: Collection[str]) -> list[str]:
    found: list[str] = []

    def collect(text: str) -> str:
        found.append(text)
        return text

    rewritten(result, dict.fromkeys(keys, collect))
    return found


def without_sealed(text: str) -> str:
    return _SEALED.sub(MASK, text)


@functools.lru_cache(None)
def _keys() -> tuple[AESGCM, bytes]:
    with shared_note("veil") as note:
        key = bytes.fromhex(note.setdefault("key", os.urandom(64).hex()))
    return AESGCM(key[:32]), key[32:]


def _encrypt(text: str) -> str:
    """Equal values look equal, so that hosts' results can be compared."""
    (cipher, key), data = _keys(), text.encode(errors="surrogatepass")
    nonce = hmac.digest(key, data, "sha256")[:12]
    return "day2-sealed:" + base64.urlsafe_b64encode(nonce + cipher.encrypt(nonce, data, None)).decode()


def _decrypt(text: str) -> str:
    try:
        data = base64.urlsafe_b64decode(text.partition(":")[2])
        return _keys()[0].decrypt(data[:12], data[12:], None).decode(errors="surrogatepass")
    except (InvalidTag, ValueError):
        raise Day2Error("An option holds a secret that another run has sealed. Give the value itself.") from None
