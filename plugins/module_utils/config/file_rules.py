"""Find what a component would start with in a file, and then misread. The trial start finds what it would refuse.

No reason quotes a file, since it may hold a secret.
"""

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

# The flags whose files have rules here.
_CHECKED = ("audit-policy-file", "authorization-config", "config")
# The kinds of file that hold no secret, unless one is embedded.
_PUBLIC_KINDS = (
    *("AdmissionConfiguration", "AuthenticationConfiguration", "AuthorizationConfiguration"),
    *("EgressSelectorConfiguration", "KubeSchedulerConfiguration", "PodSecurityConfiguration"),
    *("Policy", "TracingConfiguration"),
)
_SECRET_PARTS = re.compile(r"(?i)PRIVATE KEY|(key-?data|password|secret|token)[\"']?:|://[^/\s]*@")
_CERTIFICATES = re.compile(r"(-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----\s*)+")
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
    """Raise if the component would misread this file as the value of `flag`, or lose a safeguard by it."""
    if flag not in _CHECKED or is_overridden:
        return
    reason = next(_faults(flag, documents.load(text, "a configuration"), before), None)
    if reason:
        raise FormatError(f"{reason}. {how_to_override(flag)}")


def _faults(flag: str, document: dict[str, Any], before: Flags) -> Iterator[str]:
    if flag == "audit-policy-file":
        yield from _policy_faults(document)
    if flag == "config" and not mapping(document.get("clientConnection"), "clientConnection").get("kubeconfig"):
        own = "".join(items(before, "kubeconfig")) or "its kubeconfig"
        yield f"with --config, the scheduler ignores --kubeconfig. Set clientConnection.kubeconfig to {own}"
    if flag == "authorization-config":
        types = [each.get("type") for each in mappings(document.get("authorizers"), "authorizers")]
        yield from (f"it has no authorizer {each}" for each in ("Node", "RBAC") if each not in types)


def _policy_faults(policy: dict[str, Any]) -> Iterator[str]:
    """Yield an audit policy's unknown keys. The API server skips such a key, and the rule then matches too much."""
    rules = mappings(policy.get("rules"), "rules")
    yield from _key_faults(policy, "it", _IN_POLICY)
    for number, rule in enumerate(rules, 1):
        yield from _key_faults(rule, f"rule {number}", _IN_RULE)
        for each in mappings(rule.get("resources"), f"resources in rule {number}"):
            yield from _key_faults(each, f"a resource of rule {number}", ("group", "resources", "resourceNames"))


def _key_faults(part: dict[str, Any], what: str, known: tuple[str, ...]) -> Iterator[str]:
    for key in part:
        if key not in known:
            yield f"{what} has the key {key!s:.40}, where Kubernetes knows {', '.join(known)}"
