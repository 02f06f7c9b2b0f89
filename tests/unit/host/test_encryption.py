"""What each stage makes of an encryption file, whoever has written it."""

import json

import pytest
import yaml
from ansible_collections.day2.kubeadm.plugins.module_utils.config.encryption import Encryption
from ansible_collections.day2.kubeadm.plugins.module_utils.errors import Day2Error
from ansible_collections.day2.kubeadm.plugins.module_utils.features.key_rotation.encryption import due, rules_at

STAGES = (("old", False), ("new", False), ("new", True))
HEAD = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration"}


def provider(word):
    """Names with + between them are the keys of one provider."""
    if word == "kms":
        return {"kms": {"name": "hsm", "endpoint": "unix:///hsm.sock", "cachesize": 100}}
    keys = [{"name": name, "secret": f"{name}=="} for name in word.split("+")]
    return {"identity": {}} if word == "identity" else {"aescbc": {"keys": keys}}


def document(rules):
    """From `RESOURCE,RESOURCE: PROVIDER PROVIDER; ...`."""
    pairs = (rule.split(": ") for rule in rules.split("; "))
    listed = [
        {"resources": names.split(","), "providers": list(map(provider, words.split()))} for names, words in pairs
    ]
    return {**HEAD, "resources": listed}


def file(rules):
    return yaml.safe_dump(document(rules)).encode() if rules else None


def after_each_stage(data, goal, resources=("secrets",)):
    names = due(Encryption(data), goal, list(resources))
    for signer, only in STAGES if names else ():
        present, target = Encryption(data), {"resources": names, "signer": signer, "only": only}
        data = present.with_rules(
            list(rules_at(present, target, provider("identity" if goal == "disabled" else "new")))
        )
        yield data


def test_all_read_the_new_key_then_write_with_it_and_then_drop_the_old():
    found = [yaml.safe_load(data) for data in after_each_stage(file("secrets: old identity"), "rotate")]
    assert found == [document(f"secrets: {each}") for each in ("old identity new", "new old identity", "new identity")]


@pytest.mark.parametrize(
    ("before", "goal", "resources", "after"),
    [
        ("", "enabled", "secrets", "secrets: new identity"),
        ("", "disabled", "secrets", None),
        ("secrets: identity", "enabled", "secrets", "secrets: new identity"),
        ("secrets: a identity", "enabled", "secrets", None),
        ("secrets: a+b c", "rotate", "secrets", "secrets: new"),
        ("secrets: a", "disabled", "secrets", "secrets: identity"),
        ("secrets: identity a", "disabled", "secrets", "secrets: identity"),
        ("secrets: a", "enabled", "secrets configmaps", "secrets: new; configmaps: new identity"),
        ("secrets: a; configmaps,x.example.org: b", "rotate", "", "secrets: new; configmaps,x.example.org: new"),
        ("events: identity; *.*: a identity", "rotate", "secrets", "events: identity; *.*: new identity"),
        ("*.: a", "enabled", "secrets", None),
        ("*.apps: a", "enabled", "secrets", "*.apps: new; secrets: new identity"),
        ("*.*: identity", "enabled", "secrets", "*.*: new identity"),
        ("", "enabled", "*.* secrets", "*.*: new identity"),
        ("", "enabled", "*.* *.apps deployments.apps", "*.*: new identity"),
        ("", "enabled", "*. secrets *.apps", "*.: new identity; *.apps: new identity"),
        ("", "enabled", "secrets secrets.", "secrets: new identity"),
        ("secrets: a", "enabled", "*.* configmaps secrets", "secrets: new; *.*: new identity"),
        ("secrets: identity", "enabled", "*.*", "secrets: new identity; *.*: new identity"),
        ("events: identity; *.*: a", "enabled", "*.*", None),
        ("secrets: kms a", "enabled", "secrets", None),
        ("secrets: kms a", "disabled", "secrets", None),
        ("secrets: kms a; configmaps: b", "rotate", "secrets", "secrets: kms a; configmaps: new"),
        ("secrets: kms a; configmaps: b", "disabled", "secrets", "secrets: kms a; configmaps: identity"),
        ("secrets: a kms", "rotate", "secrets", "secrets: new kms"),
    ],
)
def test_where_a_file_ends(before, goal, resources, after):
    found = list(map(yaml.safe_load, after_each_stage(file(before), goal, resources.split())))
    assert found[-1:] == ([document(after)] if after else [])


@pytest.mark.parametrize(
    ("rules", "says"),
    [("", "use enabled first"), ("secrets: identity a", "use enabled first"), ("secrets: kms a", "a KMS has the keys")],
)
def test_nothing_to_rotate(rules, says):
    with pytest.raises(Day2Error, match=says):
        due(Encryption(file(rules)), "rotate", ["secrets"])


@pytest.mark.parametrize("name", ["*", "secrets.*", "*.events.k8s.io", "ingresses.extensions", "serviceipallocations"])
def test_a_name_on_which_the_api_server_would_exit_is_refused(name):
    with pytest.raises(Day2Error, match="would not start"):
        due(Encryption(None), "enabled", ["secrets", name])


THEIRS = """\
# Ask the security team first.
kind: EncryptionConfiguration
apiVersion: apiserver.config.k8s.io/v1
resources:
  - resources: [events]  # too many
    providers:
      - identity: {}
  - resources:
      - secrets
    providers:
      - aescbc:
          keys:
            - name: old
              secret: "old=="
      - identity: {}
"""
FORMS = {
    "comments": THEIRS,
    "CRLF": THEIRS.replace("\n", "\r\n"),
    "a byte order mark": "\ufeff" + THEIRS,
    "a document marker, and no last newline": "---\n" + THEIRS.rstrip(),
    "JSON": json.dumps(yaml.safe_load(THEIRS)),
    "JSON with tabs": json.dumps(yaml.safe_load(THEIRS), indent="\t"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_someone_else_wrote_is_taken_up(form):
    *_, data = after_each_stage(FORMS[form].encode(), "rotate")
    assert yaml.safe_load(data) == document("events: identity; secrets: new identity")
    assert data.count(b"#") == FORMS[form].count("#")


@pytest.mark.parametrize(
    "text", ["", "- a", "resources: a", "resources: [{providers: [{aescbc: {keys: a}}]}]", "a: b\n---\nc: d", "a: ["]
)
def test_a_file_that_makes_no_sense_is_not_taken_for_none(text):
    with pytest.raises(Day2Error):
        Encryption(text.encode())


@pytest.mark.parametrize(
    ("now", "then", "after"),
    [
        ("secrets: b identity", "secrets: a identity", "secrets: b identity a"),
        ("secrets: b", "", "secrets: b identity"),
        ("*.*: b identity", "secrets: a", "*.*: b identity a"),
        ("secrets: a", "secrets,configmaps: a", "secrets: a; configmaps: identity a"),
    ],
)
def test_a_restore_adds_the_archives_keys_only_as_readers(now, then, after):
    assert yaml.safe_load(Encryption(file(now)).also_reading(Encryption(file(then)))) == document(after)
