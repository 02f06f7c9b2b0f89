from datetime import timedelta

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config import args
from ansible_collections.day2.kubeadm.plugins.module_utils.config.durations import duration
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from unit.config.shapes import cases


@cases(
    "given, wanted",
    {
        "nothing": (None, {}),
        "map": ({"v": "2"}, {"v": ["2"]}),
        "booleans and numbers": (
            {"a": False, "b": 0, "c": 8e9, "d": 0.5},
            {"a": ["false"], "b": ["0"], "c": ["8000000000"], "d": ["0.5"]},
        ),
        "dashes": ({"--audit_log-path": "-"}, {"audit-log-path": ["-"]}),
        "environment name": ({"ETCD_SNAPSHOT_COUNT": 5}, {"snapshot-count": ["5"]}),
        "null": ({"v": None}, {"v": None}),
        "empty text is a value": ({"v": ""}, {"v": [""]}),
        "block scalar": ({"v": "2\n"}, {"v": ["2"]}),
        "repeated in a map": ({"issuer": ["z", "a"]}, {"issuer": ["z", "a"]}),
        "repeated in a list": ([{"name": "i", "value": "z"}, {"name": "i", "value": "a"}], {"i": ["z", "a"]}),
        "null in a list": ([{"name": "v", "value": None}], {"v": None}),
    },
)
def test_accepted_shapes(given, wanted):
    assert args.wanted_flags(given) == wanted


@cases(
    "given, reason",
    {
        "command line": (["--v=2"], "must be a map of flags"),
        "entry without a value": ([{"name": "v"}], "each have `name` and `value`"),
        "value in the name": ({"--token=secret": None}, "not a flag's name, starting '--token'\\."),
        "number as a name": ({1: 2}, "not a flag's name"),
        "nested map": ({"feature-gates": {"A": True}}, "feature-gates is a dict"),
        "two lines": ({"v": "1\n2"}, "line break"),
        "value and null": ({"v": 1, "--v": None}, "both a value and null"),
    },
)
def test_refused_shapes(given, reason):
    with pytest.raises(Day2Error, match=reason):
        args.wanted_flags(given)


@cases(
    "line, flags",
    {
        "equals in the value": ("etcd --initial-cluster=a=b", {"initial-cluster": ["a=b"]}),
        "separate value": ("etcd -name cp1", {"name": ["cp1"]}),
        "bare switch": ("etcd --a --b=", {"a": ["true"], "b": [""]}),
        "repeated": ("x --a_b=2 --a-b=1", {"a-b": ["2", "1"]}),
    },
)
def test_command_lines(line, flags):
    assert args.parse_argv(line.split()) == flags


@cases(
    "name, one, other, same",
    {
        "case of a boolean": ("profiling", ["True"], ["true"], True),
        "order of gates": ("feature-gates", ["A=true,B=true"], ["B=true", "A=true"], True),
        "order of authorizers": ("authorization-mode", ["Node,RBAC"], ["RBAC,Node"], False),
        "order of issuers": ("service-account-issuer", ["a", "b"], ["b", "a"], False),
        "empty and absent": ("feature-gates", [""], None, False),
    },
)
def test_meaning(name, one, other, same):
    assert args.same(name, one, other) is same


@cases(
    "given, used, warned",
    {
        "slash": ("http://localhost:9379/", "http://localhost:9379", True),
        "space after a comma": ("http://[::1]:1, http://[::1]:2", "http://[::1]:1,http://[::1]:2", False),
    },
)
def test_url_slashes(given, used, warned):
    clean, warnings = args.without_url_slashes({"listen-metrics-urls": [given], "data-dir": ["/a/"]})
    assert clean == {"listen-metrics-urls": [used], "data-dir": ["/a/"]}
    assert ["trailing slash" in warning for warning in warnings] == [True] * warned


@pytest.mark.parametrize("text, hours", [("30d", 720), ("8760h0m0s", 8760), (" 1w 1d", 192), ("1.5h", 1.5)])
def test_durations(text, hours):
    assert duration(text, "x") == timedelta(hours=hours)


@pytest.mark.parametrize("text, reason", [(30, "a unit"), ("-1d", "a unit"), ("1M", "a unit"), ("1001y", "1000 years")])
def test_refused_durations(text, reason):
    with pytest.raises(Day2Error, match=f"renew_before is .*{reason}"):
        duration(text, "renew_before")
