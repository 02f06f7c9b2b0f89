"""Vaulted variables, made by ansible-vault's own library."""

import textwrap

from ansible.parsing.vault import VaultLib, VaultSecret

_PASSWORD = "only for tests"


def encrypted(text):
    return VaultLib().encrypt(text, VaultSecret(_PASSWORD.encode())).decode()


def inline(text):
    return "!vault |\n" + textwrap.indent(encrypted(text), " " * 6)


def password_option(folder):
    (folder / ".password").write_text(_PASSWORD)
    return f"--vault-password-file={folder / '.password'}"
