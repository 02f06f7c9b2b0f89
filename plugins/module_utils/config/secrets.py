"""Decide what is secret, and mask it in results and messages."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any, Callable, Collection, Iterable, Iterator

MASK = "********"
# Under these keys a result holds text for people.
PROSE = ("msg", "warnings", "diff", "changes", "reason", "reasons", "why", "restart_reasons", "notes", "message")
_ENVS = ("envs", "extra_envs", "extraEnvs")
_FLAGS = ("args", "extra_args", "extraArgs", "extra_vars", "changes", "standing", "expected", "fields", "others")
_SECRET_NAME = re.compile("(?:.*-)?(?:secret|password|token)|staticpodurlheader/.*")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
# Short text also turns up in ordinary words and numbers. So a secret of at least the first length is hidden wherever it
# occurs, one of at least the second length as a whole word, and a shorter one only where it is a value.
# _SURE is for values that are known to be secret, such as those from a vault. _LIKELY is for all others.
_SURE, _LIKELY = (6, 4), (8, 8)


class Secrets:
    """Collects secret values, and masks them in text.

    Secret are: values passed to `give`, environment values, tokens, files marked as secret, and the values of any flag
    that has held a secret.
    """

    def __init__(self, flags: Iterable[str] = ()) -> None:
        self.flags = set(flags)
        self._given: set[str] = set()
        self._values: set[str] = set()
        self._pattern: re.Pattern[str] | None = None

    def __bool__(self) -> bool:
        return bool(self._values)

    @property
    def given(self) -> list[str]:
        return sorted(self._given)

    def give(self, values: Iterable[str]) -> None:
        """Add values that are known to be secret. A flag that holds one of them is secret from then on."""
        fresh = {value.strip() for value in values if _could_be_secret(value)} - self._given
        self._given |= fresh
        self.add(fresh)

    def add(self, values: Iterable[str]) -> None:
        """Add values to mask, without making secret the flags that hold them."""
        fresh = {value.strip() for value in values if _could_be_secret(value)}
        if fresh:
            self._values |= fresh
            self._pattern = None

    def learn(self, data: Any, key: str = "") -> None:
        """Find the secrets in options, results or a kubeadm configuration."""
        if key in _ENVS and isinstance(data, list):
            self.add(text for entry in data if isinstance(entry, Mapping) for text in texts(entry.get("value")))
        elif key == "files" and isinstance(data, list):
            self.give(each["content"] for each in data if isinstance(each, Mapping) and each.get("secret"))
        elif key == "token":
            self.add(texts(data))
        elif key in _FLAGS:
            for name, values in _flags(data):
                # In an env file, what is not one of etcd's flags is an ordinary variable.
                self.learn_flag(name, values, key == "extra_vars" and name.isupper() and not name.startswith("ETCD_"))
        elif isinstance(data, Mapping):
            for name, value in data.items():
                self.learn(value, name)
        elif isinstance(data, list):
            for item in data:
                self.learn(item)

    def learn_flag(self, name: str, values: list[str], secret: bool = False) -> None:
        name = re.sub("^ETCD_", "", name).lstrip("-").lower().replace("_", "-")
        self.give(password for value in values for password in _URL_PASSWORD.findall(value))
        if any(occurs(given, value) for given in self._given for value in values):
            self.flags.add(name)
        if secret or name in self.flags or _SECRET_NAME.fullmatch(name):
            self.add(values)

    def holds(self, text: str) -> bool:
        """Return whether the text contains a secret."""
        return self.mask(text) != text

    def mask(self, text: str) -> str:
        if not self._values:
            return text
        self._pattern = self._pattern or _pattern(self._values, self._given)
        return self._pattern.sub(MASK, text)

    def masked(self, result: dict[str, Any]) -> Any:
        """Return a result with the secrets masked under the keys in PROSE."""
        if not self:
            return result
        diffs = result.get("diff") or []
        for diff in diffs if isinstance(diffs, list) else [diffs]:
            diff["after"] = self._with_changes_marked(diff["before"].splitlines(), diff["after"].splitlines())
        return rewritten(result, dict.fromkeys(PROSE, self.mask))

    def _with_changes_marked(self, before: list[str], after: list[str]) -> str:
        """Return `after` with "# new" on each changed line that would look unchanged once masked."""
        masked_before = set(map(self.mask, before))
        return "".join(
            f"{line}  # new\n" if line not in before and self.mask(line) in masked_before else f"{line}\n"
            for line in after
        )


def has_password(url: str) -> bool:
    return bool(_URL_PASSWORD.search(url))


def rewritten(data: Any, rules: Mapping[str, Callable[[str], str]], rule: Callable[[str], str] | None = None) -> Any:
    """Return a copy in which all text below a key has gone through that key's rule. `rule` applies to all text."""
    if isinstance(data, Mapping):
        return {key: rewritten(value, rules, rule or rules.get(key)) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [rewritten(item, rules, rule) for item in data]
    return rule(data) if rule and isinstance(data, str) else data


def texts(data: Any) -> list[str]:
    """Return every scalar in nested data, as text."""
    if isinstance(data, (Mapping, list, tuple)):
        return [text for item in (data.values() if isinstance(data, Mapping) else data) for text in texts(item)]
    return [] if data is None else [str(data)]


def occurs(secret: str, text: str) -> bool:
    return secret in text and (
        secret == text or (len(secret) >= _SURE[1] and bool(re.search(_regex_for(secret, _SURE), text)))
    )


def _could_be_secret(value: str) -> bool:
    return value.strip().lower() not in ("", "true", "false")


def _flags(data: Any) -> Iterator[tuple[str, list[str]]]:
    """Yield flags' names and values from a map, a list of entries with a name, or a map of such lists."""
    if isinstance(data, Mapping):
        for name, value in data.items():
            nested = isinstance(value, list) and any(isinstance(item, Mapping) for item in value)
            yield from _flags(value) if nested else [(str(name), texts(value))]
    elif isinstance(data, list):
        for entry in data:
            if isinstance(entry, Mapping):
                yield str(entry.get("name")), texts([entry.get(key) for key in ("value", "before", "after")])


def _pattern(values: Iterable[str], given: Collection[str]) -> re.Pattern[str]:
    forms = {(form, _SURE if value in given else _LIKELY) for value in values for form in _forms(value)}
    longest_first = sorted(forms, key=lambda each: len(each[0]), reverse=True)
    return re.compile("|".join(_regex_for(*each) for each in longest_first), re.IGNORECASE)


def _regex_for(form: str, lengths: tuple[int, int]) -> str:
    # YAML may fold a line at any blank.
    text = r"\s+".join(map(re.escape, form.split()))
    if len(form) >= lengths[0]:
        return text
    if len(form) >= lengths[1]:
        return rf"(?<![^\W_]){text}(?![^\W_])"
    return rf"(?:^|(?<=[=\"'])|(?<=value: )){text}(?=$|[\s\"'])|(?<=: ){text}(?=$|\n|  # new)"


def _forms(value: str) -> set[str]:
    """Return a secret's spellings: as it is, as JSON, Python and YAML quote it, and parts that may be quoted alone."""
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], value.replace("'", "''"), *_parts(value)}


def _parts(value: str) -> list[str]:
    runs = re.findall("[A-Za-z0-9]{8,}", value)
    return [run for run in runs if len(run) >= 16 or re.search("[0-9]", run)]
