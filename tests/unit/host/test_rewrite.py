"""Which objects a rewrite reaches, what it proves in etcd, and what follows it."""

import contextlib
import json
from types import SimpleNamespace

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.clients import http
from ansible_collections.day2.kubeadm.plugins.module_utils.clients.etcd import Member
from ansible_collections.day2.kubeadm.plugins.module_utils.config.components import APISERVER, ETCD
from ansible_collections.day2.kubeadm.plugins.module_utils.config.encryption import Encryption
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation import (
    resources,
    rewrite,
    steps,
    stored,
)

PLAIN, OLD, NEW = b"k8s\0", b"k8s:enc:aescbc:v1:old:", b"k8s:enc:aescbc:v1:new:"
# By version, preferred first: each resource with its folder in etcd.
SERVED = {
    "v1": {"secrets": "secrets", "services": "services/specs", "events": "events"},
    "events.k8s.io/v1": {"events": "events"},
    "apps/v1": {"deployments": "deployments"},
    "example.org/v1": {"widgets": "example.org/widgets", "services": "example.org/services"},
    "example.org/v1alpha1": {"gadgets": "example.org/gadgets"},
}


def file(rules):
    """From `RESOURCE: PROVIDER PROVIDER; ...`."""

    def provider(word):
        return {"identity": {}} if word == "identity" else {"aescbc": {"keys": [{"name": word, "secret": word}]}}

    pairs = (rule.split(": ") for rule in rules.split("; "))
    listed = [{"resources": [name], "providers": list(map(provider, words.split()))} for name, words in pairs]
    return yaml.safe_dump({"resources": listed}).encode()


class Cluster:
    """A control-plane host, with its API server and etcd. An update stores an object under the key `new`."""

    def __init__(self, rules, objects, frozen=(), members="up up up"):
        self.objects = {f"/registry/{path}": value for path, value in objects.items()}
        self.frozen, self.states, self.record, self.note = frozen, members.split(), {}, None
        api = SimpleNamespace(flags={}, path=lambda flag: "file")
        self.host = SimpleNamespace(name="cp1", components={APISERVER: api}, read=lambda path: file(rules))
        self.access = SimpleNamespace(host=self.host, api=lambda: self, etcd=lambda name=ETCD: name == ETCD and self)

    def step(self, name, etcd_hosts=3, target=None):
        given = {"check_mode": False, "seconds": lambda option: 1, "etcd_hosts": etcd_hosts, "target": target or {}}
        self.options = SimpleNamespace(host=self.host, access=self.access, **given)
        return steps._STEPS[name](self)

    def remember(self, **more):
        self.record.update(more)

    def health_error(self):
        return None

    def survey_of_one_cluster(self):
        return [
            Member(str(number), f"e{number}", [], [], state == "learner", "closed" if state == "down" else None)
            for number, state in enumerate(self.states, 1)
        ]

    def values(self, prefix):
        return [(path, value) for path, value in self.objects.items() if path.startswith(prefix)]

    def pages(self, path, size):
        return ({"metadata": {"name": key.rpartition("/")[2]}} for key, _ in self.values(self._folder(path)))

    def ask(self, method, path, *_, also=()):
        if method == "PUT":
            collection, _, name = path.rpartition("/")
            if name in self.frozen:
                raise Day2Error("a webhook denies it")
            self.objects[self._folder(collection) + name] = NEW
            return None
        if path == "/apis":
            groups = {}
            for version in list(SERVED)[1:]:
                groups.setdefault(version.partition("/")[0], []).append({"groupVersion": version})
            listed = [{"name": name, "preferredVersion": each[0], "versions": each} for name, each in groups.items()]
            return SimpleNamespace(json={"groups": listed})
        names = SERVED[path.split("/", 2)[2]]
        return SimpleNamespace(json={"resources": [{"name": name, "verbs": ["list", "update"]} for name in names]})

    def _folder(self, path):
        version, _, resource = path.split("/", 2)[2].rpartition("/")
        return f"/registry/{SERVED[version][resource]}/"


@pytest.fixture(autouse=True)
def no_lock(monkeypatch):
    monkeypatch.setattr(rewrite, "exclusively", lambda *_: contextlib.nullcontext())


EVERYTHING = [f"{folder}/a" for folders in SERVED.values() for folder in folders.values()]
CUSTOM = "example.org/widgets example.org/services example.org/gadgets"


@pytest.mark.parametrize(
    ("rules", "encrypted"),
    [
        ("*.example.org: new identity", CUSTOM),
        ("gadgets.example.org: new identity", "example.org/gadgets"),
        ("services.example.org: new identity", "example.org/services"),
        ("*.apps: new identity", "deployments"),
        ("*.: new identity", "secrets services/specs events"),
        ("events: identity; *.*: new identity", f"secrets services/specs deployments {CUSTOM}"),
    ],
)
def test_every_served_resource_that_the_file_covers_is_rewritten_once(rules, encrypted):
    cluster = Cluster(rules, dict.fromkeys([*EVERYTHING, "ranges/serviceips"], PLAIN))
    assert cluster.step("rewrite")["warnings"] == []
    found = {path for path, value in cluster.objects.items() if value == NEW}
    assert found == {f"/registry/{folder}/a" for folder in encrypted.split()}
    assert not cluster.step("rewrite")["changed"]


@pytest.mark.parametrize("value", [PLAIN, OLD])
@pytest.mark.parametrize("name", ["gadgets.example.org", "*.example.org", "*.*"])
def test_an_object_that_cannot_be_updated_fails_the_proof(name, value):
    cluster = Cluster(f"{name}: new old identity", {"example.org/gadgets/a": value}, frozen=["a"])
    with pytest.raises(Day2Error, match=r"another key, such as /registry/example.org/gadgets/a\..*a webhook denies"):
        cluster.step("rewrite")


@pytest.mark.parametrize("name", ["secrets", "*.*"])
def test_an_object_that_keeps_the_old_key_holds_up_its_retirement_even_if_it_is_not_served(name):
    with pytest.raises(Day2Error, match=r"another key, such as /registry/example.org/relics/a"):
        Cluster(f"{name}: new old", {"example.org/relics/a": OLD}).step("rewrite")


def test_plain_text_that_is_not_served_is_named():
    (warning,) = Cluster("*.example.org: new identity", {"example.org/relics/a": PLAIN}).step("rewrite")["warnings"]
    assert "holds relics.example.org in plain text" in warning


@pytest.mark.parametrize(("name", "is_known"), [("secrets", 1), ("*.*", 1), ("secret", 0), ("deployments", 0)])
def test_a_resource_that_the_api_server_does_not_have_is_named(name, is_known):
    warnings = Cluster(f"{name}: new identity", {"deployments/a": PLAIN}).step("rewrite")["warnings"]
    named = [] if is_known else [f"The API server has no resource {name}"]
    assert [each.partition(",")[0] for each in warnings] == named


@pytest.mark.parametrize(("name", "last_without"), [("*.*", 26), ("widgets.example.org", 25)])
def test_a_name_that_the_api_server_would_ignore_is_refused(name, last_without):
    def api(minor):
        return SimpleNamespace(ask=lambda *_: SimpleNamespace(json={"gitVersion": f"v1.{minor}.3"}))

    resources.require_support(api(last_without + 1), [name])
    with pytest.raises(Day2Error, match=f"needs 1.{last_without + 1}"):
        resources.require_support(api(last_without), [name])


def test_plain_text_outside_a_wildcard_does_not_keep_its_old_key_from_going():
    cluster = Cluster("*.apps: new old", {"deployments/a": NEW, "secrets/a": PLAIN})
    switch = stored.Switch(Encryption(file("*.apps: new old")), Encryption(file("*.apps: new")))
    assert stored.hidden_data(cluster.access, switch) is None


def test_a_rewrite_is_followed_by_a_defragmentation_until_one_has_ended():
    cluster = Cluster("secrets: new identity", {"secrets/a": PLAIN})
    assert not cluster.step("plan_defrag")["defragments"]
    cluster.step("rewrite")
    assert cluster.step("plan_defrag")["defragments"]
    assert not cluster.step("rewrite")["changed"] and cluster.step("plan_defrag")["defragments"]
    (copies,) = cluster.step("end_defrag")["warnings"]
    assert all(place in copies for place in ("write-ahead log", "snapshots", "archives"))
    assert not cluster.step("plan_defrag")["defragments"]


@pytest.mark.parametrize(
    ("members", "etcd_hosts", "says"),
    [
        ("up", 1, "no spare member"),
        ("up up", 2, "no spare member"),
        ("up up down", 3, "e3 is no healthy voter"),
        ("up up learner", 3, "e3 is no healthy voter"),
        ("up up up", 0, "reaches only 0 of etcd's 3 members"),
    ],
)
def test_without_a_spare_member_the_step_is_named(members, etcd_hosts, says):
    cluster = Cluster("secrets: new identity", {"secrets/a": PLAIN}, members=members)
    cluster.step("rewrite")
    planned = cluster.step("plan_defrag", etcd_hosts)
    advice, copies = planned["warnings"]
    assert not planned["defragments"] and says in advice and "day2_force_defrag" in advice and "archives" in copies


def test_an_object_goes_back_in_the_bytes_in_which_it_came():
    served = '{"z":[1,null,true],"args":"a \\u0026\\u0026 \\u003cé\\u003e\\u2028\\n\U0001f600"}'.encode()
    assert http.as_go_writes(json.loads(served)) == served
