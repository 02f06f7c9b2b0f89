import base64

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.envelope import (
    new_private_key,
    public_key_of,
    seal,
    unseal,
)
from cryptography.hazmat.backends.openssl import backend
from unit.config.shapes import cases

PRIVATE_KEY, SECRET = new_private_key(), b"a private key"
SEALED = seal(SECRET, public_key_of(PRIVATE_KEY))


def test_the_receiver_reads_it_and_the_carrier_does_not():
    assert unseal(SEALED, PRIVATE_KEY) == SECRET
    assert SECRET not in base64.b64decode(SEALED)


def test_no_key_is_used_twice():
    assert base64.b64decode(seal(SECRET, public_key_of(PRIVATE_KEY)))[97:] != base64.b64decode(SEALED)[97:]


@cases(
    "envelope, private_key",
    {
        "another host": (SEALED, new_private_key()),
        "changed": (SEALED[:50] + ("B" if SEALED[50] == "A" else "A") + SEALED[51:], PRIVATE_KEY),
        "cut short": (SEALED[:44], PRIVATE_KEY),
        "empty": ("", PRIVATE_KEY),
        "opener lost": (SEALED, b""),
    },
)
def test_refused(envelope, private_key):
    with pytest.raises(Day2Error, match="not encrypted for this host"):
        unseal(envelope, private_key)


@pytest.mark.parametrize("public_key", ["", "é", "AAAA"])
def test_a_damaged_address(public_key):
    with pytest.raises(Day2Error, match="public key to encrypt a key for is damaged"):
        seal(SECRET, public_key)


def test_keys_travel_where_x25519_is_not_allowed(monkeypatch):
    """As in FIPS mode. A host's transport.key is 32 bytes, whichever release made it."""
    monkeypatch.setattr(type(backend), "x25519_supported", lambda _: False)
    private_key = b"\xff" * 32
    assert unseal(seal(SECRET, public_key_of(private_key)), private_key) == SECRET
