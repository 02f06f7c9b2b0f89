"""A short secret is hidden where it stands as a value, and ordinary words and numbers stay readable."""

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.secrets import MASK, Secrets


@pytest.fixture
def secrets():
    known = Secrets(["pin"])
    known.learn({"changes": [{"name": "pin", "before": "42", "after": None}]})
    return known


@pytest.mark.parametrize("text", ["--pin=42 --v=2", 'has "42".', "value: 42\n", "pin: 42\nv: 2", "pin: 42  # new\n"])
def test_as_a_value(secrets, text):
    assert secrets.mask(text) == text.replace("42", MASK)


@pytest.mark.parametrize("text", ["cp1: 42 witnesses passed", "port: 4242\n", "took 42s"])
def test_elsewhere(secrets, text):
    assert secrets.mask(text) == text
