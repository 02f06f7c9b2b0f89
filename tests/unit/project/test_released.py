"""What release 1.0.0 (commit 6cb2867) offered is still there, and accepts what it did."""

import inspect
import json
from importlib import import_module

import pytest

from tools.released import RECORD, ROOT, interface

RELEASED = json.loads(RECORD.read_text())
FILTERS = [name.split()[1] for name in RELEASED if name.startswith("filter ") and "/" not in name]
OPTION, RESULT = "module m/option o", "module m/result r"


def breaks(released, current):
    found = []
    for name, old in released.items():
        found += [f"{name}: {what}" for what in (changes(name, old, current[name]) if name in current else ["gone"])]
    for name, new in current.items():
        # Something that is new as a whole may require what it likes.
        if name not in released and name.rpartition("/")[0] in released and new.get("required"):
            found.append(f"{name}: new and required")
    return found


def changes(name, old, new):
    is_input = "/result " not in name
    for term in ("type", "elements"):
        wider = is_input and new.get(term) in ("raw", None)
        if old.get(term) != new.get(term) and not wider and (is_input or term in old):
            yield f"{term} changed"
    if old.get("default") != new.get("default"):
        yield "default changed"
    if "choices" in new and not ("choices" in old and set(old["choices"]) <= set(new["choices"])):
        yield "fewer choices"
    if not set(old.get("aliases", [])) <= set(new.get("aliases", [])):
        yield "fewer aliases"
    if new.get("required") and not old.get("required"):
        yield "now required"


def test_the_released_interface_still_stands():
    # The changelog has the step for this one.
    broken = [each for each in breaks(RELEASED, interface(ROOT)) if not each.endswith("drain_grace: default changed")]
    assert not broken, "\n".join(broken)


def test_the_record_holds_each_kind_of_name():
    assert RELEASED["module cert_check/option etcd_cert_dir"] == {"type": "path", "default": "/etc/ssl/etcd/ssl"}
    assert RELEASED["module component_restart/option allow_downtime"]["choices"] == ["auto", "never", "always"]
    assert RELEASED["role rotate_ca/variable day2_ca"]["required"]
    assert {
        "module cert_check/result certificates/key serial",
        "filter expiring/option within",
        "role reconcile/tag discovery",
        "role rollout/topic day2 restart",
        "default day2_renew_before",
        "playbook check",
    } <= set(RELEASED)


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_takes_its_released_options(name):
    module = import_module(f"ansible_collections.day2.kubeadm.plugins.filter.{name}")
    prefix = f"filter {name}/option "
    options = {key.removeprefix(prefix): terms for key, terms in RELEASED.items() if key.startswith(prefix)}
    del options["_input"]
    call = inspect.signature(module.FilterModule().filters()[name]).bind("input")
    call.apply_defaults()
    assert {key: call.arguments[key] for key in options} == {key: each["default"] for key, each in options.items()}


@pytest.mark.parametrize(
    ("name", "old", "new", "says"),
    [
        (OPTION, {}, None, "gone"),
        (OPTION, {"type": "raw"}, {"type": "str"}, "type changed"),
        (OPTION, {"type": "str"}, {"type": "raw"}, None),
        (RESULT, {"type": "str"}, {"type": "raw"}, "type changed"),
        (OPTION, {}, {"elements": "int"}, "elements changed"),
        (RESULT, {}, {"elements": "str"}, None),
        (OPTION, {"default": 1}, {"default": 2}, "default changed"),
        (OPTION, {}, {"default": False}, "default changed"),
        (OPTION, {"choices": ["a", "b"]}, {"choices": ["a"]}, "fewer choices"),
        (OPTION, {}, {"choices": ["a"]}, "fewer choices"),
        (OPTION, {"choices": ["a"]}, {"choices": ["a", "b"]}, None),
        (OPTION, {"aliases": ["a"]}, {}, "fewer aliases"),
        (OPTION, {}, {"required": True}, "now required"),
        (OPTION, {"required": True}, {}, None),
        (OPTION, None, {"required": True}, "new and required"),
        (OPTION, None, {}, None),
        ("module other/option o", None, {"required": True}, None),
    ],
)
def test_what_counts_as_a_break(name, old, new, says):
    released, current = ({"module m": {}} | ({} if terms is None else {name: terms}) for terms in (old, new))
    assert breaks(released, current) == ([f"{name}: {says}"] if says else [])
