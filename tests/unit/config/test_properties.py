"""Applying twice equals applying once, what is not ours survives, and bad input raises only our own errors."""

import contextlib
import re

import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config import (
    args,
    documents,
    flag_rules,
    kubeadm,
    kubespray_env,
)
from ansible_collections.day2.kubeadm.plugins.module_utils.config.envfile import EnvFile
from ansible_collections.day2.kubeadm.plugins.module_utils.config.flag_changes import applied
from ansible_collections.day2.kubeadm.plugins.module_utils.config.listeners import listeners
from ansible_collections.day2.kubeadm.plugins.module_utils.config.manifest import Manifest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.rewrite import rewrite
from ansible_collections.day2.kubeadm.plugins.module_utils.config.urls import Endpoint
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from hypothesis import given
from hypothesis import strategies as st
from unit.config.damage import damaged
from unit.config.shapes import MANIFESTS, cluster_configuration, etcd_env

TEXT = st.text("ab01 :#'\"\\$(),-=*{é", max_size=8) | st.sampled_from(["true", "no", "y", "1e3", "010", "null", "~"])
NAMES = st.sampled_from(["a", "b", "name", "leader-elect", "kubeconfig", "election-timeout", "listen-client-urls"])
WANTED = st.dictionaries(NAMES, st.none() | st.lists(TEXT, min_size=1, max_size=2), max_size=4)
SINGLE = st.dictionaries(NAMES, st.none() | st.lists(TEXT, min_size=1, max_size=1), max_size=4)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | TEXT | st.just("two\nlines\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES | st.just("value"), inner, max_size=3),
    max_leaves=8,
)
MAPS = st.dictionaries(NAMES, DATA, min_size=1, max_size=4)
CONFIGS = [cluster_configuration(version) for version in (1, 2, 3, 4)]
KEYS = st.sampled_from(["ETCD_A", "ETCD_B", "ETCD_NAME", "ETCD_SNAPSHOT_COUNT"])
VOLUME = {"name": "audit", "hostPath": "/a", "mountPath": "/b"}


def comments(text):
    return re.findall("# [A-Za-z]{3,} .*", text)


@given(WANTED)
def test_flags_survive_the_list_form(wanted):
    assert args.wanted_flags(args.as_list(wanted)) == args.wanted_flags(wanted) == wanted


@given(DATA)
def test_any_extra_args_are_read_or_refused(data):
    with contextlib.suppress(Day2Error):
        wanted = args.without_url_slashes(args.wanted_flags(data))[0]
        after = applied({}, wanted)
        assert all(flag_rules.refusal_reasons("etcd", {}, after, wanted, []))
        assert all(url.port for url in listeners("etcd", after))


@given(MAPS, MAPS)
def test_rewrite(old, new):
    text = rewrite("# Top comment\n" + documents.dump(old), new)
    assert yaml.safe_load(text) == new
    assert rewrite(text, new) == text
    assert text.startswith("# Top comment\n")


def edited(data, wanted, value):
    manifest = Manifest(data)
    manifest.set_flags(wanted)
    manifest.set_env({"name": "A", "value": value})
    manifest.set_volume(VOLUME)
    manifest.move_probes(Endpoint("http", "127.0.0.1", 2381), Endpoint("http", "localhost", 9379))
    return manifest.render().decode()


@given(st.sampled_from(MANIFESTS), WANTED, TEXT)
def test_manifest(text, wanted, value):
    once = edited(text, wanted, value)
    assert edited(once, wanted, value) == once
    assert Manifest(once).flags == applied(Manifest(text).flags, wanted)
    assert comments(once) == comments(text)
    kept = [line for line in text.splitlines() if not re.search("- --|[Pp]ort:|host:", line)]
    lines = iter(once.splitlines())
    assert all(line in lines for line in kept)


@given(damaged(MANIFESTS))
def test_a_damaged_manifest_is_edited_or_refused(data):
    with contextlib.suppress(Day2Error):
        manifest = Manifest(edited(data, {"a": ["1"]}, "x"))
        assert manifest.flags["a"] == ["1"]
        assert manifest.mount_of("/b/c") == ("/a/c", False)
        assert len(manifest.probes()) <= 3


@given(st.sampled_from(CONFIGS), st.sampled_from(list(kubeadm.SECTIONS)), SINGLE)
def test_record(text, component, wanted):
    once = kubeadm.record(text, {component: {"args": wanted}})
    assert kubeadm.record(once, {component: {"args": wanted}}) == once
    expected = kubeadm.read(text)
    expected[component]["args"] = applied(expected[component]["args"], wanted)
    assert kubeadm.read(once) == expected
    assert comments(once) == comments(text)


@given(damaged(CONFIGS))
def test_a_damaged_config_is_recorded_in_or_refused(data):
    settings = {name: {"args": {"a": ["1"]}, "sans": ["b"], "volumes": [VOLUME]} for name in kubeadm.SECTIONS}
    with contextlib.suppress(Day2Error):
        assert kubeadm.read(kubeadm.record(data.decode(), settings))["kube-scheduler"]["args"]["a"] == ["1"]


@given(st.dictionaries(KEYS, st.none() | TEXT | st.just("two\nlines")))
def test_env_file(changes):
    def edit(data):
        env = EnvFile(data)
        for key, value in changes.items():
            env.set(key, value)
        return env.render().decode()

    once = edit(etcd_env())
    assert edit(once) == once
    expected = {**EnvFile(etcd_env()).values, **changes}
    assert EnvFile(once).values == {key: value for key, value in expected.items() if value is not None}
    assert comments(once) == comments(etcd_env())


@given(
    st.sampled_from([etcd_env(), etcd_env(ciphers="ETCD_CIPHER_SUITES=A\n"), "A=1\n"]),
    st.dictionaries(KEYS, st.text("ab1:/,", max_size=5)),
)
def test_kubespray_env(text, variables):
    def edit(data):
        env = EnvFile(data)
        kubespray_env.set_metrics_urls(env, "u")
        kubespray_env.set_extra_vars(env, variables)
        return env.render().decode()

    once = edit(text)
    assert edit(once) == once
    assert EnvFile(once).values == {**EnvFile(text).values, **variables, kubespray_env.METRICS_URLS: "u"}
    assert comments(once) == comments(text)


@given(damaged([etcd_env()]) | st.text("A= \n\\'\"#", max_size=12) | st.binary(max_size=12))
def test_a_damaged_env_file_is_edited_or_refused(data):
    try:
        env = EnvFile(data)
    except Day2Error:
        return
    before = env.values
    env.set("ETCD_NEW", "1")
    assert EnvFile(env.render()).values == {**before, "ETCD_NEW": "1"}
