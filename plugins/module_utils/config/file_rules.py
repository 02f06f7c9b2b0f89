"""Validate the files that components load. No reason quotes a file, since it may hold a secret."""

from __future__ import annotations

import logging
import re
from typing import Any, Iterator

from ..errors import FormatError
from . import documents
from .args import Flags, items
from .documents import mapping, mappings
from .flag_rules import how_to_override

log = logging.getLogger(__name__)

# flag: the kind of document that it takes
KINDS = {
    "audit-policy-file": "Policy",
    "admission-control-config-file": "AdmissionConfiguration",
    "authentication-config": "AuthenticationConfiguration",
    "authorization-config": "AuthorizationConfiguration",
    "config": "KubeSchedulerConfiguration",
    "egress-selector-config-file": "EgressSelectorConfiguration",
    "encryption-provider-config": "EncryptionConfiguration",
    "tracing-config-file": "TracingConfiguration",
}
# The API server also takes a file with no kind, if it has one of these keys of its oldest admission plugins.
_BARE_ADMISSION = {"imagePolicy", "podNodeSelectorPluginConfig"}
_PUBLIC_KINDS = {*KINDS.values(), "PodSecurityConfiguration"} - {"EncryptionConfiguration"}
_SECRET_PARTS = re.compile(r"(?i)PRIVATE KEY|(key-?data|password|secret|token)[\"']?:|://[^/\s]*@")
_CERTIFICATES = re.compile(r"(-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----\s*)+")
_LEVELS = ("None", "Metadata", "Request", "RequestResponse")
_STAGES = ("RequestReceived", "ResponseStarted", "ResponseComplete", "Panic")
_EVERYWHERE = ("omitStages", "omitManagedFields")
_IN_POLICY = ("apiVersion", "kind", "metadata", "rules", *_EVERYWHERE)
_IN_RULE = ("level", "users", "userGroups", "verbs", "resources", "namespaces", "nonResourceURLs", *_EVERYWHERE)


def is_public(text: str) -> bool:
    """Return whether a file may be shown: it is of a known kind, and nothing in it looks like a secret."""
    try:
        is_known = _CERTIFICATES.fullmatch(text) or str(documents.load(text, "").get("kind")) in _PUBLIC_KINDS
    except FormatError as error:
        log.debug("a file counts as secret, since its kind cannot be read: %s", error)
        return False
    return bool(is_known) and not _SECRET_PARTS.search(text)


def mean_the_same(one: bytes, other: bytes) -> bool:
    try:
        return one == other or documents.load(one, "") == documents.load(other, "")
    except FormatError as error:
        log.debug("two files count as different, since their bytes differ and one cannot be parsed: %s", error)
        return False


def require_for(flag: str, text: str, before: Flags, is_overridden: bool) -> None:
    """Raise if the component would not start with this file as the value of `flag`, or would misread it."""
    if flag not in KINDS or is_overridden:
        return
    reason = next(_faults(flag, documents.load(text, f"a {KINDS[flag]}"), before), None)
    if reason:
        raise FormatError(f"{reason}. {how_to_override(flag)}")


def _faults(flag: str, document: dict[str, Any], before: Flags) -> Iterator[str]:
    kind = KINDS[flag]
    if not _is_of_kind(document, kind):
        yield f"--{flag} needs an apiVersion, and `kind: {kind}`"
    if kind == "Policy":
        yield from _policy_faults(document)
    if flag == "config" and not mapping(document.get("clientConnection"), "clientConnection").get("kubeconfig"):
        own = "".join(items(before, "kubeconfig")) or "its kubeconfig"
        yield f"with --config, the scheduler ignores --kubeconfig. Set clientConnection.kubeconfig to {own}"
    if flag == "authorization-config":
        types = [each.get("type") for each in mappings(document.get("authorizers"), "authorizers")]
        yield from (f"it has no authorizer {each}" for each in ("Node", "RBAC") if each not in types)


def _is_of_kind(document: dict[str, Any], kind: str) -> bool:
    """Say whether a document is of this kind, or in an older form that the API server still takes for it."""
    version, given = document.get("apiVersion"), document.get("kind")
    if kind == "AdmissionConfiguration" and _BARE_ADMISSION & set(document):
        return True
    if kind == "EncryptionConfiguration" and (version, given) == ("v1", "EncryptionConfig"):
        return True
    return bool(version) and given == kind


def _policy_faults(policy: dict[str, Any]) -> Iterator[str]:
    """Yield an audit policy's faults. The API server skips an unknown key, and the rule then matches too much."""
    rules = mappings(policy.get("rules"), "rules")
    if not rules:
        yield "it has no rules"
    yield from _key_faults(policy, "it", _IN_POLICY)
    for number, rule in enumerate(rules, 1):
        yield from _key_faults(rule, f"rule {number}", _IN_RULE)
        if rule.get("level") not in _LEVELS:
            yield f"rule {number} needs one of the levels {', '.join(_LEVELS)}"
        if rule.get("nonResourceURLs") and (rule.get("resources") or rule.get("namespaces")):
            yield f"rule {number} has nonResourceURLs beside resources or namespaces"
        for each in mappings(rule.get("resources"), f"resources in rule {number}"):
            yield from _key_faults(each, f"a resource of rule {number}", ("group", "resources", "resourceNames"))


def _key_faults(part: dict[str, Any], what: str, known: tuple[str, ...]) -> Iterator[str]:
    for key in part:
        if key not in known:
            yield f"{what} has the key {key!s:.40}, where Kubernetes knows {', '.join(known)}"
    stages = part.get("omitStages") or []
    if not isinstance(stages, list) or any(each not in _STAGES for each in stages):
        yield f"{what} can omit only the stages {', '.join(_STAGES)}"
