import textwrap

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.text import MAX_BYTES
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.certificates import bundle, load_certificates
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import key_pem, load_key
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.pem import Block, blocks, go_can_read
from hypothesis import given
from hypothesis import strategies as st
from unit.config.damage import damaged
from unit.config.shapes import UNTIDY, cases
from unit.pki.made import authority, key, leaf, openssl

CA = authority()
LEAF = leaf(CA)
BOTH, KEY = [LEAF, CA.certificate], key_pem(key())
TEXT = (bundle(BOTH) + KEY).decode()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.crt").write_bytes(LEAF.pem)
    (tmp_path / "a.key").write_bytes(KEY)
    openssl(tmp_path, "pkcs12 -export -in a.crt -inkey a.key -passout pass: -out a.p12")
    return tmp_path


@cases(
    "untidy",
    {
        **UNTIDY,
        "indented": lambda text: textwrap.indent(text, "    ").encode(),
        "joined without newlines": lambda text: text.replace("-----\n-----", "----------").encode(),
        "on one line": lambda text: text.replace("\n", " ").encode(),
        "Latin-1 between blocks": lambda text: b"Z\xfcrich\n" + text.encode(),
        "twice": lambda text: text.encode() * 2,
        "old one commented out": lambda text: (textwrap.indent(leaf(CA).pem.decode(), "# ") + text).encode(),
    },
)
def test_untidy_files_read_alike(untidy):
    assert load_certificates(untidy(TEXT)) == BOTH
    assert LEAF.matches(load_key(untidy(TEXT)))


@cases(
    "command, for_go",
    {
        "with text": ("x509 -in a.crt -text", True),
        "out of PKCS #12": ("pkcs12 -in a.p12 -passin pass: -nodes", True),
        "DER": ("x509 -in a.crt -outform der", False),
        "trusted": ("x509 -in a.crt -trustout -addtrust serverAuth", False),
        "PKCS #7": ("crl2pkcs7 -nocrl -certfile a.crt", False),
        "binary PKCS #7": ("crl2pkcs7 -nocrl -certfile a.crt -outform der", False),
    },
)
def test_what_openssl_writes(folder, command, for_go):
    data = openssl(folder, command)
    assert load_certificates(data) == [LEAF]
    assert go_can_read(data) is for_go


@pytest.mark.parametrize("command", ["pkey -in a.key -text", "pkcs8 -topk8 -nocrypt -in a.key", "ec -in a.key"])
def test_key_forms(folder, command):
    assert LEAF.matches(load_key(openssl(folder, "ecparam -name prime256v1") + openssl(folder, command)))


@pytest.mark.parametrize("command", ["pkcs8 -topk8", "ec -aes128"])
def test_encrypted_keys(folder, command):
    with pytest.raises(FormatError, match="encrypted with a passphrase"):
        load_key(openssl(folder, f"{command} -in a.key -passout pass:example"))


def test_an_archive_is_named(folder):
    with pytest.raises(FormatError, match="PKCS #12"):
        load_certificates((folder / "a.p12").read_bytes())


@cases(
    "data, readable",
    {
        "CRLF": (LEAF.pem.replace(b"\n", b"\r\n"), True),
        "no last newline": (LEAF.pem.strip(), True),
        "byte order mark": (b"\xef\xbb\xbf" + LEAF.pem, False),
        "second block indented": (LEAF.pem + b" " + CA.certificate.pem, False),
        "joined without a newline": (LEAF.pem.strip() + CA.certificate.pem, False),
        "comment inside": (LEAF.pem.replace(b"\n", b"\n# mine\n", 1), False),
    },
)
def test_what_go_can_read(data, readable):
    assert go_can_read(data) is readable


@cases(
    "read, data, reason",
    {
        "empty": (load_certificates, b"\n", "it is empty"),
        "key for a certificate": (load_certificates, KEY, "no certificate"),
        "certificate for a key": (load_key, LEAF.pem, "no private key"),
        "cut short": (load_certificates, bundle(BOTH)[:-40], "cut short"),
        "a line lost": (load_certificates, Block("CERTIFICATE", LEAF.der[:-48]).pem, "damaged"),
        "two keys": (load_key, KEY + key_pem(CA.key), "several private keys"),
        "too large": (load_certificates, b"\n" * (MAX_BYTES + 1), "limit of 4 MiB"),
    },
)
def test_refused(read, data, reason):
    with pytest.raises(FormatError, match=reason):
        read(data)


@given(
    st.lists(st.builds(Block, st.sampled_from(["CERTIFICATE", "X509 CRL"]), st.binary(max_size=99))), st.text("ab: =\n")
)
def test_blocks_survive_writing(found, between):
    assert blocks(f"{between}\n".encode().join(block.pem for block in found)) == tuple(found)


@given(damaged([TEXT]))
def test_damage_is_refused_without_quoting_the_key(data):
    for read in (load_certificates, load_key):
        try:
            assert read(data)
        except FormatError as error:
            assert not any(line[:16] in str(error) for line in KEY.decode().splitlines()[1:-1])


@given(st.integers(0, 299), st.integers(1, 255))
def test_a_changed_byte_never_verifies(position, mask):
    der = bytearray(LEAF.der)
    der[position] ^= mask
    try:
        (found,) = load_certificates(bytes(der))
    except FormatError:
        return
    assert not found.issued_by(CA.certificate)
