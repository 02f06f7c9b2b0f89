"""The three-way merge of kubeadm's documents, and etcd's way to a version."""

import copy
import json

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils.config import merge, releases
from ansible_collections.day2.kubeadm.plugins.module_utils.config.manifest import Manifest
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.node.kubeadm import manifests_in


def pod(tag, *flags, port=6443, image="registry.example/kube-apiserver", volumes=("certs",), **more):
    container = {"name": "kube-apiserver", "image": f"{image}:{tag}", "command": ["kube-apiserver", *flags], **more}
    container["livenessProbe"] = {"httpGet": {"port": port}}
    spec = {"containers": [container], "volumes": [{"name": name} for name in volumes]}
    return {"kind": "Pod", "metadata": {"name": "kube-apiserver"}, "spec": spec}


OLD = pod("v1.33.4", "--a=1", "--gone=1", "--changed=1")
NEW = pod("v1.34.3", "--a=1", "--changed=2", "--added=1", port="probe-port", volumes=("certs", "new"))


def upgraded(live, old=OLD):
    return merge.upgrade_manifest(Manifest(json.dumps(live)), copy.deepcopy(old), copy.deepcopy(NEW))


def test_an_untouched_manifest_becomes_kubeadms():
    result, edits = upgraded(OLD)
    assert result == NEW and merge.hand_edits(OLD, OLD) == []
    assert [each["name"] for each in edits][:4] == ["pod image", "gone", "changed", "added"]


def test_hand_edits_survive_and_are_named():
    own = {"image": "mirror.example:5000/api", "port": 6444, "env": [{"name": "A"}]}
    live = pod("v1.33.4", "--gone=1", "--changed=9", "--own=1", volumes=("certs", "audit"), **own)
    assert upgraded(live)[0] == pod(
        "v1.34.3", "--changed=9", "--own=1", "--added=1", volumes=("certs", "audit", "new"), **own
    )
    assert {"--a", "--changed", "--own", "spec.volumes.audit"} <= set(merge.hand_edits(OLD, live))


@pytest.mark.parametrize("old", [OLD, NEW], ids=["with the old kubeadm", "with the new one"])
def test_a_second_merge_changes_nothing(old):
    once = upgraded(pod("v1.33.4", "--a=2", "--gone=1", "--changed=1"))[0]
    assert upgraded(once, old) == (once, [])


def test_a_pinned_digest_goes_with_the_old_tag():
    live = pod("v1.33.4@sha256:0123", "--a=1")
    assert upgraded(live)[0]["spec"]["containers"][0]["image"] == "registry.example/kube-apiserver:v1.34.3"


@pytest.mark.parametrize(
    ("present", "wanted", "path"),
    [
        ("3.5.21-0", "3.6.5-0", ["3.5.32-0", "3.6.5-0"]),
        ("3.5.33-0", "3.6.5-0", ["3.6.5-0"]),
        ("3.4.23-0", "3.5.30-0", ["3.5.30-0"]),
        ("3.5.32-0", "3.5.21-0", ["3.5.32-0"]),
        ("3.6.5-0", "3.7.0-0", ["3.6.11-0", "3.7.0-0"]),
    ],
)
def test_etcds_way(present, wanted, path):
    assert releases.etcd_path(present, wanted, is_asked_for=False) == path


@pytest.mark.parametrize(("wanted", "words"), [("3.4.1-0", "does not go back"), ("3.6.5-0", "one minor release at")])
def test_etcd_neither_goes_back_nor_skips_a_release(wanted, words):
    with pytest.raises(Day2Error, match=words):
        releases.etcd_path("3.4.23-0", wanted, is_asked_for=True)


def test_kubeadms_progress_is_no_part_of_the_manifests_that_it_prints():
    printed = '[patches] Reading patches from path "/p"\n---kind: Deployment\n---\nkind: Service\n'
    assert manifests_in(printed) == [{"kind": "Deployment"}, {"kind": "Service"}]
