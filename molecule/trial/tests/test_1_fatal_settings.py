"""Each setting is one that Kubernetes' or etcd's validation ends a program for. The words are the program's own."""

import json
import shutil

import pytest
from cluster import examples

FILE = "/etc/kubernetes/tried.yaml"
SERVER = "apiserver.config.k8s.io/v1"
ISSUER = {"url": "https://issuer.invalid", "audiences": ["kubernetes"]}
BY_SUBJECT = {"username": {"claim": "sub", "prefix": ""}}


def api(**flags):
    return "control_plane", {"day2_apiserver_extra_args": flags}


def api_file(flag, version, kind, flags=(), **content):
    files = [{"path": FILE, "content": {"apiVersion": version, "kind": kind, **content}}]
    return "control_plane", {"day2_apiserver_extra_args": {flag: FILE, **dict(flags)}, "day2_files": files}


def scheduler_file(**content):
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    content = {**head, "clientConnection": {"kubeconfig": "/etc/kubernetes/scheduler.conf"}, **content}
    return "control_plane", {
        "day2_scheduler_extra_args": {"config": FILE},
        "day2_files": [{"path": FILE, "content": content}],
    }


def manager(**flags):
    return "control_plane", {"day2_controller_manager_extra_args": flags}


def etcd(**flags):
    return "etcd", {"day2_etcd_extra_args": flags}


def kubelet(**fields):
    return "kubelet", {"day2_kubelet_config": fields}


def pod_security(**defaults):
    head = {"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration"}
    plugins = [{"name": "PodSecurity", "configuration": {**head, "defaults": defaults}}]
    return api_file("admission-control-config-file", SERVER, "AdmissionConfiguration", plugins=plugins)


def authentication(flags=(), **jwt):
    return api_file("authentication-config", SERVER, "AuthenticationConfiguration", flags, jwt=[jwt])


def audit(**policy):
    return api_file("audit-policy-file", "audit.k8s.io/v1", "Policy", {"audit-log-path": "-"}, **policy)


FATAL = {
    "misspelt flag": (api(audit_log_maxag=3), "unknown flag: --audit-log-maxag. Did you mean --audit-log-maxage?"),
    "removed flag": (api(insecure_port=0), "unknown flag: --insecure-port"),
    "removed gate": (api(feature_gates="RemoveSelfLink=false"), "unrecognized feature gate: RemoveSelfLink"),
    "removed plugin": (api(enable_admission_plugins="NodeRestriction,PodSecurityPolicy"), '"PodSecurityPolicy" is unk'),
    "plugin with no file": (api(enable_admission_plugins="NodeRestriction,EventRateLimit"), "must not be empty"),
    "OpenSSL's cipher name": (api(tls_cipher_suites="ECDHE-RSA-AES128-GCM-SHA256"), "not supported or doesn't exist"),
    "issuer with no client": (api(oidc_issuer_url=ISSUER["url"]), "must be specified together"),
    "misspelt field": (authentication(issuer=ISSUER, claimMapping=BY_SUBJECT), 'unknown field "jwt[0].claimMapping"'),
    "file beside OIDC flags": (
        authentication(
            {"oidc-issuer-url": ISSUER["url"], "oidc-client-id": "a"}, issuer=ISSUER, claimMappings=BY_SUBJECT
        ),
        "mutually exclusive",
    ),
    "broken CEL": (
        authentication(issuer=ISSUER, claimMappings={"username": {"expression": "claims.sub +"}}),
        "compilation failed",
    ),
    "audit level": (audit(rules=[{"level": "All"}]), 'Unsupported value: "All"'),
    "audit with no rules": (audit(rules=[]), "0 rules"),
    "another kind of file": (
        api_file("authentication-config", "audit.k8s.io/v1", "Policy", rules=[]),
        'no kind "Policy" is registered',
    ),
    "Pod Security level": (pod_security(enforce="basline"), "must be one of privileged, baseline, restricted"),
    "unknown controller": (manager(controllers="*,bootstrapsigners"), "not in the list of known controllers"),
    "lease shorter than its deadline": (
        manager(leader_elect_lease_duration="5s"),
        "must be greater than renewDeadline",
    ),
    "exits at once": (manager(version=True), "exit status 0"),
    "scheduler plugin": (
        scheduler_file(profiles=[{"plugins": {"score": {"enabled": [{"name": "SelectorSpread"}]}}}]),
        '"SelectorSpread" does not exist',
    ),
    "scheduler's old API": (scheduler_file(apiVersion="kubescheduler.config.k8s.io/v1beta2"), "v1beta2"),
    "etcd's misspelt flag": (etcd(snapshot_cont=1), "not defined: -snapshot-cont. Did you mean --snapshot-count?"),
    "heartbeat": (etcd(heartbeat_interval=500), "should be at least as 5 times as --heartbeat-interval"),
    "retention": (etcd(auto_compaction_retention="weekly"), 'invalid duration "weekly"'),
    "listener on a name": (etcd(listen_metrics_urls="http://cp1:2381"), "expected IP in URL for binding"),
    "image thresholds": (kubelet(imageGCHighThresholdPercent=70), "must be less than imageGCHighThresholdPercent"),
    "kubelet's gate": (kubelet(featureGates={"NoSuchGate": True}), "unrecognized feature gate: NoSuchGate"),
    "MB": (kubelet(systemReserved={"memory": "256MB"}), 'failed to parse quantity "256MB"'),
    "no grace": (kubelet(evictionSoft={"memory.available": "200Mi"}), "grace period must be specified"),
}


@pytest.fixture(scope="module", autouse=True)
def nothing_changes(cluster):
    with cluster.unchanged():
        yield


@pytest.mark.parametrize("name", FATAL)
def test_a_preview_refuses(cluster, name):
    (playbook, variables), words = FATAL[name]
    cluster.play(playbook, "--check", **variables).fails(words, "Nothing was changed")


@pytest.mark.parametrize("mode", [["--check"], []])
def test_a_refusal_leaves_nothing_in_the_state_folder(cluster, mode):
    (playbook, variables), words = FATAL["misspelt field"]
    with cluster.unchanged(state=True, but_logs=not mode):
        cluster.play(playbook, *mode, **variables).fails(words)


def test_a_real_run_refuses_before_any_host_is_touched(cluster):
    """The kubelets' stage comes first, and is in order."""
    (_, variables), words = FATAL["misspelt field"]
    cluster.play("reconcile", day2_kubelet_config={"maxPods": 99}, **variables).fails(words)


def test_a_kms_that_cannot_be_reached_hides_no_later_fault(cluster):
    (playbook, variables), words = FATAL["misspelt field"]
    kms = {"kms": {"apiVersion": "v2", "name": "far", "endpoint": "unix:///run/kms.sock", "timeout": "20s"}}
    rules = [{"resources": ["secrets"], "providers": [{"identity": {}}, kms]}]
    content = {"apiVersion": SERVER, "kind": "EncryptionConfiguration", "resources": rules}
    cluster.first.put("/etc/ssl/certs/kms.yaml", json.dumps(content))
    flags = {**variables["day2_apiserver_extra_args"], "encryption-provider-config": "/etc/ssl/certs/kms.yaml"}
    cluster.play(playbook, "--check", **{**variables, "day2_apiserver_extra_args": flags}).fails(words)


def test_what_needs_the_network_is_not_refused(cluster):
    playbook, variables = authentication(issuer=ISSUER, claimMappings=BY_SUBJECT)
    assert "no trial start" not in cluster.play(playbook, "--check", **variables).succeeds().text


def test_the_hardening_example_is_tried_and_passes(cluster, tmp_path):
    shutil.copytree(examples.ROOT / "docs/hardened/inventory", tmp_path / "inventory")
    shutil.copy(cluster.inventory / "hosts.yml", tmp_path / "inventory")
    site = (examples.ROOT / "docs/hardened/site.yml").read_text()
    run = cluster.with_inventory(tmp_path / "inventory").play(site, "--check").succeeds()
    assert run.changed and "no trial start" not in run.text


def test_a_refusal_quotes_no_secret(cluster):
    secret = "c2VjcmV0LXNlY3JldC0xMjM0NTY3OA"
    files = [{"path": FILE, "content": {"plugins": [{"name": "Hook", "configuration": {"token": secret}}]}}]
    variables = {"day2_apiserver_extra_args": {"admission-control-config-file": FILE}, "day2_files": files}
    cluster.play("control_plane", "--check", "-vvv", **variables).fails("would not start").hides(secret)
