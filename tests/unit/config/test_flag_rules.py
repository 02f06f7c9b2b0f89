import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config import flag_rules, flag_tables
from ansible_collections.day2.kubeadm.plugins.module_utils.config.args import wanted_flags
from ansible_collections.day2.kubeadm.plugins.module_utils.config.flag_changes import applied
from ansible_collections.day2.kubeadm.plugins.module_utils.config.listeners import listeners
from ansible_collections.day2.kubeadm.plugins.module_utils.config.manifest import Manifest
from ansible_collections.day2.kubeadm.plugins.module_utils.config.urls import endpoint
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import FormatError
from unit.config import shapes
from unit.config.shapes import cases

API, ETCD = shapes.APISERVER["1.34"], shapes.ETCD["1.34"]


def reasons(text, given, overrides=()):
    manifest, changes = Manifest(text), wanted_flags(given)
    after = applied(manifest.flags, changes)
    return [
        *flag_rules.refusal_reasons(manifest.name, manifest.flags, after, changes, list(overrides)),
        *flag_rules.probe_refusal_reasons(manifest.name, after, changes),
    ]


@cases(
    "text, given, reason",
    {
        "member name": (ETCD, {"name": "cp2"}, "identity or data"),
        "data folder removed": (ETCD, {"data-dir": None}, "identity or data"),
        "another node's peer URL": (ETCD, {"listen-peer-urls": "https://192.0.2.11:2380"}, "identity or data"),
        "new cluster": (ETCD, {"force-new-cluster": True}, "identity or data"),
        "URLs as a YAML list": (ETCD, {"listen-metrics-urls": ["http://[::1]:1", "http://[::1]:2"]}, "only the last"),
        "metrics behind TLS": (ETCD, {"listen-metrics-urls": "https://127.0.0.1:2381"}, "no client certificate"),
        "metrics removed": (ETCD, {"listen-metrics-urls": None}, "Keep an http:// URL"),
        "RBAC dropped": (API, {"authorization-mode": "Node,Webhook"}, "would drop RBAC. If you mean it"),
        "NodeRestriction dropped": (API, {"enable-admission-plugins": "AlwaysPullImages"}, "drop NodeRestriction"),
        "NodeRestriction disabled": (API, {"disable-admission-plugins": "NodeRestriction"}, "NodeRestriction off"),
        "two ways to authorize": (API, {"authorization-config": "/a.yaml"}, "Set authorization-mode to null"),
        "probes would get 401": (API, {"anonymous-auth": False}, "probes get 401"),
    },
)
def test_refused(text, given, reason):
    (found,) = reasons(text, given)
    assert reason in found


@cases(
    "text, given",
    {
        "metrics everywhere": (ETCD, {"listen-metrics-urls": "http://0.0.0.0:2381,http://[::1]:1,http://localhost:2"}),
        "TLS metrics beside plain ones": (
            ETCD,
            {"listen-metrics-urls": "https://192.0.2.10:9379,http://127.0.0.1:2381"},
        ),
        "advertised by name": (ETCD, {"advertise-client-urls": "https://cp1:2379"}),
        "a forgotten force-new-cluster removed": (ETCD, {"force-new-cluster": None}),
        "one more plugin": (API, {"enable-admission-plugins": "AlwaysPullImages,NodeRestriction"}),
        "authorization moved to a file": (API, {"authorization-config": "/a.yaml", "authorization-mode": None}),
    },
)
def test_allowed(text, given):
    assert reasons(text, given) == []


def test_insisting_covers_only_the_flag_named():
    given = {"authorization-mode": "Webhook", "enable-admission-plugins": ""}
    (found,) = reasons(API, given, overrides=["authorization-mode"])
    assert found.startswith("--enable-admission-plugins")


def test_named_paths():
    flags = wanted_flags(
        {
            "audit-policy-file": "/a.yaml",
            "audit-log-path": "/dev/stdout",
            "etcd-prefix": "/registry",
            "authorization-always-allow-paths": "/healthz,/metrics",
            "tls-sni-cert-key": "/b.crt,/b.key:*.example.com",
        }
    )
    assert [path for _, path in flag_rules.named_paths(flags)] == ["/a.yaml", "/b.crt", "/b.key"]


@cases(
    "listening, served",
    {
        "wildcard": (["https://0.0.0.0:2379"], True),
        "localhost": (["https://localhost:2379"], True),
        "node address only": (["https://192.0.2.10:2379"], False),
        "other scheme": (["http://127.0.0.1:2379"], False),
        "overridden by a repeat": (["https://127.0.0.1:2379", "https://192.0.2.10:2379"], False),
    },
)
def test_serves(listening, served):
    found = listeners("etcd", {"listen-client-urls": listening})
    assert flag_rules.serves(found, endpoint("https://127.0.0.1:2379")) is served


@pytest.mark.parametrize("port", ["0", "65536", "https", "9" * 5000], ids=lambda port: port[:6])
def test_bad_secure_port(port):
    with pytest.raises(FormatError, match="not a port"):
        listeners("kube-apiserver", {"secure-port": [port]})


def upgraded(text, version):
    manifest = Manifest(text)
    manifest.container["image"] = f"{manifest.name}:v{version}.0"
    return manifest


@pytest.mark.parametrize("text", shapes.MANIFESTS, ids=lambda text: f"{Manifest(text).name} {Manifest(text).version}")
def test_kubeadms_own_manifests_are_in_order(text):
    manifest = Manifest(text)
    assert manifest.version
    assert flag_tables.required(manifest.name, manifest.version, manifest.flags) == {}
    assert not set(flag_tables.dropped(manifest.name, manifest.version)) & set(manifest.flags)


@cases(
    "old, version, like",
    {
        "controller-manager 1.11 to 1.12": (shapes.KCM["1.11"], "1.12", shapes.KCM["1.12"]),
        "scheduler 1.14 to 1.15": (shapes.SCHEDULER["1.14"], "1.15", shapes.SCHEDULER["1.14"]),
        "scheduler 1.14 to 1.16": (shapes.SCHEDULER["1.14"], "1.16", shapes.SCHEDULER["1.34"]),
    },
)
def test_required_flags_give_what_kubeadm_would(old, version, like):
    manifest = upgraded(old, version)
    manifest.set_flags(flag_tables.required(manifest.name, manifest.version, manifest.flags))
    assert Manifest(manifest.render()).flags == Manifest(like).flags


@cases(
    "old, version, named",
    {
        "address in 1.23": (shapes.KCM["1.12"], "1.23", {}),
        "address in 1.25": (shapes.KCM["1.12"], "1.25", {"address": "1.24"}),
        "insecure port": (shapes.APISERVER["1.14"], "1.34", {"insecure-port": "1.24"}),
    },
)
def test_dropped_flags_are_named(old, version, named):
    manifest = upgraded(old, version)
    gone = flag_tables.dropped(manifest.name, manifest.version)
    assert {name: gone[name] for name in manifest.flags if name in gone} == named
