import base64
import json

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.keys import key_pem
from ansible_collections.day2.kubeadm.plugins.module_utils.pki.kubeconfig import (
    CA,
    CERT,
    KEY,
    Kubeconfig,
    new_kubeconfig,
)
from hypothesis import given
from hypothesis import strategies as st
from unit.config.damage import damaged
from unit.config.shapes import UNTIDY_YAML, cases
from unit.pki.made import key

PEM = key_pem(key())
SECRET = base64.b64encode(PEM).decode()
TEXT = f"""\
# Copied from cp1.
apiVersion: v1
clusters:
- cluster:
    server: https://other.example.com
  name: other
- cluster:
    certificate-authority: pki/ca.crt
    server: https://192.0.2.10:6443  # the first node
  name: kubernetes
contexts:
- context:
    cluster: kubernetes
    user: admin
  name: main
current-context: main
kind: Config
users:
- name: other
  user:
    token: example
- name: admin
  user:
    client-certificate-data: Y2VydA==
    client-key-data: {SECRET}
"""
FIELDS = (CA, CERT, KEY)


def read(data):
    config = Kubeconfig(data)
    return config.server, [config.embedded(field) or config.referenced(field) for field in FIELDS]


@cases(
    "untidy",
    {
        "clean": str,
        **UNTIDY_YAML,
        "JSON": lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
        "wrapped base64": lambda text: text.replace(SECRET, f"{SECRET[:76]}\n      {SECRET[76:]}"),
        "one context, none current": lambda text: text.replace("current-context: main\n", ""),
    },
)
def test_the_current_context_is_read(untidy):
    assert read(untidy(TEXT)) == ("https://192.0.2.10:6443", ["pki/ca.crt", b"cert", PEM])


@cases(
    "old, new, reason",
    {
        "context gone": ("current-context: main", "current-context: gone", "0 contexts named gone"),
        "user twice": ("- name: other", "- name: admin", "2 users named admin"),
        "not base64": ("Y2VydA==", "REDACTED!", "client-certificate-data is not base64"),
        "no clusters": ("clusters:", "items:", "names no cluster"),
        "key data as a path": ("client-key-data", "client-key", "client-key holds data"),
        "PEM as a path": (f"-data: {SECRET}", f": {json.dumps(PEM.decode())}", "client-key holds data"),
        "credentials in the context": (
            "user: admin",
            f"user: {{client-key-data: {SECRET}}}",
            "choice of user holds data",
        ),
    },
)
def test_refused(old, new, reason):
    with pytest.raises(FormatError, match=reason) as caught:
        read(TEXT.replace(old, new))
    assert SECRET[60:80] not in str(caught.value)


def test_a_context_without_a_user_gets_nobodys_credentials():
    config = Kubeconfig(TEXT.replace("    user: admin\n", ""))
    assert config.embedded(KEY) is None
    with pytest.raises(FormatError, match="no user to hold"):
        config.embed(CERT, b"new")


def test_an_empty_user_can_be_filled():
    config = Kubeconfig(TEXT.partition("    client-certificate-data")[0])
    config.embed(CERT, b"new")
    assert Kubeconfig(config.render()).embedded(CERT) == b"new"


def test_cluster_info_has_one_unnamed_cluster_and_no_user():
    config = yaml.safe_load(new_kubeconfig("https://a:1", b"ca").render())
    assert config["clusters"] == [{"cluster": {f"{CA}-data": "Y2E=", "server": "https://a:1"}, "name": ""}]
    assert config["users"] is None


def test_a_new_one_with_a_token():
    assert Kubeconfig(new_kubeconfig("https://a:1", b"ca", "joiner", "t").render()).user == {"token": "t"}


@given(
    st.dictionaries(st.sampled_from(FIELDS), st.binary(min_size=1) | st.text("/a #:", min_size=1).map("/{}x".format))
)
def test_edits(changes):
    def edit(data):
        config = Kubeconfig(data)
        for field, value in changes.items():
            (config.embed if isinstance(value, bytes) else config.refer)(field, value)
        return config.render().decode()

    once = edit(TEXT)
    assert edit(once) == once
    assert read(once)[1] == [
        changes.get(field, old) for field, old in {CA: "pki/ca.crt", CERT: b"cert", KEY: PEM}.items()
    ]
    others = [[line for line in text.splitlines() if not line.strip().startswith(FIELDS)] for text in (once, TEXT)]
    assert others[0] == others[1]


@given(damaged([TEXT]))
def test_damage_is_refused_without_quoting_the_key(data):
    try:
        config = Kubeconfig(data)
        config.embed(CERT, b"new")
        said = [config.server, *map(config.referenced, FIELDS)]
        assert Kubeconfig(config.render()).embedded(CERT) == b"new"
    except FormatError as error:
        said = [str(error)]
    assert not any(SECRET[start : start + 20] in text for text in said for start in range(0, len(SECRET) - 20, 20))
