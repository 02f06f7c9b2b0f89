from pathlib import Path

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.secrets import Secrets
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.plugin_utils.driver.catalog import OPERATIONS
from ansible_collections.day2.kubeadm.plugins.plugin_utils.inventory import Inventory, implied
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.base import Source
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.tags import selected_parts
from ansible_collections.day2.kubeadm.plugins.plugin_utils.settings.variables import Variables

DEFAULTS = yaml.safe_load((Path(__file__).parents[3] / "roles/preflight/defaults/main.yml").read_text())
GROUPS = {"kube-master": ["cp1", "cp2"], "kube_node": ["w1"], "etcd": ["e1"], "bastion": ["b"]}
ALL = ["renew", "etcd", "control_plane", "discovery"]


def settings(host="cp1", operation="reconcile", **given):
    """By the names of their classes."""
    variables, operation = Variables({**DEFAULTS, **given}.get), OPERATIONS[operation]
    source = Source(host, Inventory.of(GROUPS), variables, Secrets(), list, variables.raw)
    operation.read_settings(source, operation.settings_by_tag)
    return {kind.__name__: each for kind, each in source.earlier.items()}


def test_kubesprays_flags_are_defaults_key_by_key():
    found = settings(
        kube_kubeadm_apiserver_extra_args={"v": 2, "profiling": True},
        day2_apiserver_extra_args={"profiling": False},
        kube_cert_dir="/x",
    )
    assert found["ControlPlaneFlags"].flags["kube-apiserver"]["extra_args"] == [
        {"name": "v", "value": "2"},
        {"name": "profiling", "value": "false"},
    ]
    assert yaml.safe_load(found["KubesprayAdvice"].text) == {
        "kube_kubeadm_apiserver_extra_args": {"v": "2", "profiling": "false"}
    }


def test_renew_never_applies_flags_and_kubespray_never_forces():
    found = settings(operation="renew", day2_etcd_extra_args={"log-level": "warn"}, force_etcd_cert_refresh=True)
    assert ("EtcdFlags" in found, found["Rollout"].force, found["Renewal"].force) == (False, False, False)


def test_a_host_outside_the_cluster_has_nothing_to_do():
    assert settings("b", day2_discovery=True, day2_force_restart=True) == {}


@pytest.mark.parametrize(
    ("host", "variables", "wanted"),
    [
        ("w1", {}, False),
        ("w1", {"remove_anonymous_access": True}, True),
        ("w1", {"remove_anonymous_access": True, "kubeadm_use_file_discovery": "false"}, False),
        ("w1", {"remove_anonymous_access": True, "day2_discovery": False}, False),
        ("e1", {"day2_discovery": True}, False),
    ],
)
def test_who_gets_the_discovery_file(host, variables, wanted):
    assert ("Discovery" in settings(host, **variables)) is wanted


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ({"day2_renew_before": 30}, "day2_renew_before is '30', which is not a duration"),
        ({"day2_force_renew": "maybe"}, "Set it to true or false"),
        ({"day2_apiserver_sans": ["https://a:6443"]}, "cannot be a SAN"),
        ({"day2_etcd_extra_args": "--debug"}, "must be a map"),
        ({"day2_kubeadm_config_file": "/no/such.yaml"}, "does not exist on the controller"),
        ({"day2_fail_on": ["soon"]}, "It takes due, "),
        ({"etcd_metrics_port": "http"}, "Set it to a port number"),
    ],
)
def test_bad_input_names_its_variable(variables, says):
    with pytest.raises(Day2Error, match=says):
        settings(operation="check" if "day2_fail_on" in variables else "reconcile", **variables)


def test_legacy_groups_imply_the_present_ones():
    assert implied(["kube-master", "etcd"]) == ["kube_control_plane", "k8s_cluster"]
    assert implied(["etcd"]) == []


@pytest.mark.parametrize(
    ("inherited", "only", "skip", "parts"),
    [
        ([], ["all"], [], ["kubelet", *ALL]),
        ([], ["discovery", "day2_etcd"], [], ["etcd", "discovery"]),
        ([], ["all"], ["day2_etcd"], ["kubelet", "renew", "control_plane", "discovery"]),
        ([], ["something_else"], [], []),
        (["certs"], ["certs"], [], ["kubelet", *ALL]),
        (["never", "certs"], ["all"], [], []),
    ],
)
def test_tags_select_the_parts_of_reconcile(inherited, only, skip, parts):
    assert selected_parts(OPERATIONS["reconcile"].settings_by_tag, inherited, only, skip) == parts


def test_only_the_etcd_role_leaves_certificates_out():
    assert settings(operation="etcd")["EtcdRenewal"].cas == ["etcd-ca"]
    assert "cas" not in {**settings()["Renewal"].options(), **settings(operation="timer")["Timer"].settings}


def test_a_role_that_does_not_roll_reads_no_variable_of_rolls():
    assert "Restart" not in settings(operation="discovery", day2_restart_timeout="never")


@pytest.mark.parametrize(
    ("variables", "seconds"),
    [
        ({}, 0),
        ({"day2_graceful_shutdown": "5s"}, 5),
        ({"container_manager": "containerd"}, 10),
        ({"loadbalancer_apiserver_type": "haproxy"}, 30),
        ({"container_manager": "containerd", "day2_graceful_shutdown": "1m"}, 60),
        ({"container_manager": "containerd", "loadbalancer_apiserver": {"address": "192.0.2.1"}}, 0),
        ({"loadbalancer_apiserver_localhost": "yes", "loadbalancer_apiserver": {"address": "192.0.2.1"}}, 10),
        ({"loadbalancer_apiserver_localhost": False, "loadbalancer_apiserver_type": "haproxy"}, 0),
        ({"loadbalancer_apiserver_type": "haproxy", "day2_turn_pause": 0}, 0),
        ({"day2_turn_pause": "1m30s"}, 90),
    ],
)
def test_the_pause_is_what_the_balancer_needs(variables, seconds):
    rollout = settings(**variables)["Rollout"]
    assert (rollout.pause, rollout.always_pauses) == (seconds, "day2_turn_pause" in variables)


@pytest.mark.parametrize(
    ("given", "names"),
    [("kube-vip, a.service", ["kube-vip", "a"]), ("", []), ([{"name": "a@b", "files": ["/x"]}], ["a@b"])],
)
def test_consumers_in_every_form(given, names):
    assert [each["name"] for each in settings(day2_restart_consumers=given)["HostSettings"].restart_consumers] == names


@pytest.mark.parametrize(
    ("name", "value", "says"),
    [
        ("day2_restart_consumers", ["--now"], "Give a static pod's or a unit's name"),
        ("day2_restart_consumers", [{"name": "a", "file": "/x"}], "or a map with"),
        ("day2_restart_consumers", [{"name": "a", "files": ["x"]}], "absolute paths"),
        ("day2_restart_consumers", ["kubelet.service"], "restarted in any case"),
        ("day2_restart_policy", "never", "one of restart, reload"),
        ("day2_graceful_shutdown", True, "not a duration"),
        ("day2_graceful_shutdown", "5h", "10m or less"),
        ("day2_canary", "2h", "1h or less"),
        ("day2_turn_pause", 30, "a number and a unit"),
    ],
)
def test_a_bad_value_for_a_turn_is_refused_by_name(name, value, says):
    with pytest.raises(Day2Error, match=f"{name} .*{says}"):
        settings(**{name: value})


@pytest.mark.parametrize(("version", "count"), [("v1.26.5", 2), ("1.31.1", 3), (None, 3)])
def test_kubespray_is_told_the_shutdown_flags_and_the_patch(version, count):
    given = {"container_manager": "containerd", "kube_version": version, "day2_graceful_shutdown": "5s"}
    told = yaml.safe_load(settings(**given)["KubesprayAdvice"].text)
    assert len(told["kube_kubeadm_apiserver_extra_args"]) == count
    assert told["kubeadm_patches"][0]["patch"] == {"spec": {"terminationGracePeriodSeconds": 70}}
    assert settings(**given, **told)["KubesprayAdvice"].text == ""


RECIPIENT = "age1" + "q" * 58
# Enough for each of the parts below.
GIVEN = {
    "day2_backup_dir": "/backups",
    "day2_backup_recipients": [RECIPIENT],
    "day2_restore_from": __file__,
    "day2_backup_identity": __file__,
    "day2_encryption": "enabled",
    "day2_sa_key_stage": "trust",
}


@pytest.mark.parametrize(
    ("part", "name", "value", "says"),
    [
        ("backup", "day2_backup_dir", "", "is not set"),
        ("backup", "day2_backup_recipients", [], "must list age public keys"),
        ("backup", "day2_backup_recipients", [RECIPIENT, "--output=/x"], "must list age public keys"),
        ("backup", "day2_backup_keep", 0, "1 or more, or to all"),
        ("backup", "day2_backup_keep", -1, "a whole number"),
        ("timer", "day2_timer_state", "enabled", "one of present, absent"),
        ("timer", "day2_validity", "30d", "no longer than day2_renew_before"),
        ("timer", "day2_timer_backup_dir", "backups", "an absolute path"),
        ("restore", "day2_restore_from", "/no/such.tar.age", "is not a file on the controller"),
        ("restore", "day2_backup_identity", None, "is not a file on the controller"),
        ("restore", "day2_restore_confirm", "sure", "true or false"),
        ("restore", "day2_restore_old_tokens", True, "one of keep, void"),
        ("replace_member", "day2_member", "cp1", "one of e1"),
        ("encryption", "day2_encryption", True, "one of enabled, rotate, disabled"),
        ("encryption", "day2_encryption_resources", {"secrets": True}, "a list of names"),
        ("encryption", "kube_encryption_algorithm", "kms", "one of secretbox, "),
        ("rotate_sa_key", "day2_sa_key_stage", "extend", "one of trust, issue, retire, abort"),
        ("rotate_sa_key", "day2_force_retire", "leak", "true or false"),
        ("renew", "day2_sign_tasks", "/no/such.yml", "on the controller"),
    ],
)
def test_a_bad_value_for_etcd_or_a_key_is_refused_by_name(part, name, value, says):
    with pytest.raises(Day2Error, match=f"{name} .*{says}"):
        settings(operation=part, **{**GIVEN, name: value})


def test_two_outside_signers_are_refused():
    with pytest.raises(Day2Error, match="Both day2_sign_tasks and day2_csr_dir"):
        settings(day2_sign_tasks="vault", day2_csr_dir="/no/such")


@pytest.mark.parametrize(("part", "name"), [("backup", "day2_backup_recipients"), ("restore", "day2_backup_identity")])
def test_a_private_key_in_the_wrong_place_is_not_quoted(part, name):
    with pytest.raises(Day2Error, match=name) as refusal:
        settings(operation=part, **{**GIVEN, name: "AGE-SECRET-KEY-1MADEUP"})
    assert "MADEUP" not in str(refusal.value)


def test_recipients_may_be_the_text_of_a_file():
    found = settings(operation="backup", **{**GIVEN, "day2_backup_recipients": f"# ours\r\n{RECIPIENT}\r\n\r\n"})
    assert found["Backup"].options() == {"folder": "/backups", "recipients": [RECIPIENT], "keep": 0, "cluster_name": ""}
