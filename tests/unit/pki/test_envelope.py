import base64

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.envelope import address_of, new_opener, seal, unseal
from cryptography.hazmat.backends.openssl import backend
from unit.config.shapes import cases

OPENER, SECRET = new_opener(), b"a private key"
SEALED = seal(SECRET, address_of(OPENER))


def test_the_receiver_reads_it_and_the_carrier_does_not():
    assert unseal(SEALED, OPENER) == SECRET
    assert SECRET not in base64.b64decode(SEALED)


def test_no_key_is_used_twice():
    assert base64.b64decode(seal(SECRET, address_of(OPENER)))[97:] != base64.b64decode(SEALED)[97:]


@cases(
    "envelope, opener",
    {
        "another host": (SEALED, new_opener()),
        "changed": (SEALED[:50] + ("B" if SEALED[50] == "A" else "A") + SEALED[51:], OPENER),
        "cut short": (SEALED[:44], OPENER),
        "empty": ("", OPENER),
        "opener lost": (SEALED, b""),
    },
)
def test_refused(envelope, opener):
    with pytest.raises(Day2Error, match="not encrypted for this host"):
        unseal(envelope, opener)


@pytest.mark.parametrize("address", ["", "é", "AAAA"])
def test_a_damaged_address(address):
    with pytest.raises(Day2Error, match="address to encrypt a key for is damaged"):
        seal(SECRET, address)


def test_keys_travel_where_x25519_is_not_allowed(monkeypatch):
    """As in FIPS mode. A host's transport.key is 32 bytes, whichever release made it."""
    monkeypatch.setattr(type(backend), "x25519_supported", lambda _: False)
    opener = b"\xff" * 32
    assert unseal(seal(SECRET, address_of(opener)), opener) == SECRET
