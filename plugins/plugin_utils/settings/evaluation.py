"""Evaluate a host's variables as Kubespray would, one at a time and only when they are asked for."""

from __future__ import annotations

import re
from typing import Any, Mapping

from ansible.errors import AnsibleError

from ...module_utils.config.secrets import rewritten, texts
from ...module_utils.errors import Day2Error
from ..ansible_compat import as_template, ciphertext_of
from ..origins import plain, require_exact_numbers
from ..redactor import Redactor
from .kubespray_defaults import defaults

# Without one of these, the others of its kind can still be applied. Any other of our variables is needed whole.
_DIVISIBLE = re.compile("(?!day2_).*|.*_(sans|extra_args|extra_volumes)")


class Evaluator:
    def __init__(self, templar: Any, variables: Mapping[str, Any], redactor: Redactor, trusted: bool) -> None:
        self._templar, self._redactor = templar, redactor
        self._facts = variables.get("ansible_facts") or {}
        # Any module's answer can set a fact of any name, and that wins over the inventory.
        planted = [] if trusted else [name for name in self._facts if self._is_planted(name, variables)]
        ours = [name for name in planted if "day2_" in name]
        if ours:
            raise Day2Error(
                f"This host's facts set {ours[0]}, and a worker's word cannot. Run again with --flush-cache."
            )
        self.own = {name: value for name, value in variables.items() if name not in planted}
        self._all = {**rewritten(defaults(self.own), {}, as_template), **self.own}
        self.warnings: list[str] = []
        # Whose facts the values depend on.
        self.needs_own_facts = self.needs_all_facts = False

    def value(self, name: str) -> Any:
        """None if it is not set. A part that cannot be evaluated is left out, with a warning."""
        if name not in self.own:
            return None
        source, skipped = self.own[name], len(self.warnings)
        words = self._words(source, set())
        if name.endswith(("_extra_args", "_extra_vars")):
            named = {key: each for key, each in self.own.items() if key in words and isinstance(each, (int, float))}
            require_exact_numbers(named, name)
        try:
            value = self._evaluate(source, self._all)
        except Day2Error as error:
            if not _DIVISIBLE.fullmatch(name):
                self._note_needs(words, failed=True)
                raise Day2Error(f"{name} cannot be evaluated here: {error}. Define what it refers to.") from None
            value = self._in_parts(name, source, error)
        self._note_needs(words, failed=len(self.warnings) > skipped)
        self._redactor.note_vaulted(value)
        return value

    def source(self, name: str) -> Any:
        """As it was written. A value that only names another variable is that one."""
        value = self.own.get(name)
        for _ in range(10):
            alias = re.fullmatch(r"\{\{ *(\w+) *\}\}", value) if isinstance(value, str) else None
            value = self.own[alias[1]] if alias and alias[1] in self.own else value
        return value

    def without_facts(self, name: str) -> Any:
        """The inventory's own word, or None if the value needs more."""
        from_hosts = {"ansible_facts", "hostvars", "vars", *(f"ansible_{fact}" for fact in self._facts)}
        try:
            known = {key: value for key, value in self._all.items() if key not in from_hosts}
            return self._evaluate(self.own.get(name), known)
        except Day2Error:
            return None

    def _in_parts(self, name: str, source: Any, cause: Day2Error) -> Any:
        """Entries that share a name are one flag, and go together."""
        if not isinstance(source, (Mapping, list)):
            self._skip(name, cause)
            return None
        entries = list(source.items() if isinstance(source, Mapping) else enumerate(source, 1))
        labels = {key: str(item.get("name", key) if isinstance(item, Mapping) else key) for key, item in entries}
        values, lost = {}, set()
        for key, item in entries:
            try:
                values[key] = self._evaluate(item, self._all)
            except Day2Error as error:
                lost.add(labels[key])
                self._skip(f"The entry {labels[key]} of {name}", error)
        kept = {plain(key): value for key, value in values.items() if labels[key] not in lost}
        return kept if isinstance(source, Mapping) else list(kept.values())

    def _skip(self, what: str, error: Day2Error) -> None:
        self.warnings.append(
            f"{what} is skipped, since it cannot be evaluated here: {error}. Define what it refers to."
        )

    def _evaluate(self, source: Any, variables: Mapping[str, Any]) -> Any:
        try:
            value = plain(self._templar.copy_with_new_env(available_variables=variables).template(source))
        except AnsibleError as error:
            raise Day2Error(str(error).strip().rstrip(".").split("\n")[0]) from None
        # Before 2.19, another host's variable that cannot be evaluated comes back as its template.
        if any(re.search(r"\{\{[^}]*ansible_|AnsibleUndefined", text) for text in texts(value)):
            raise Day2Error("a fact of another host is undefined")
        return value

    def _words(self, source: Any, seen: set[str]) -> set[str]:
        """Every name that a value's templates mention, and that theirs do."""
        if isinstance(source, (Mapping, list)):
            for item in source.values() if isinstance(source, Mapping) else source:
                self._words(item, seen)
        elif isinstance(source, str) and not ciphertext_of(source):
            for expression in re.findall(r"\{[{%](.*?)[%}]\}", source, re.DOTALL):
                for word in set(re.findall(r"[A-Za-z_]\w*", expression)) - seen:
                    seen.add(word)
                    if word not in ("hostvars", "groups", "vars", "ansible_facts"):
                        self._words(self._all.get(word), seen)
        return seen

    def _note_needs(self, words: set[str], failed: bool) -> None:
        """A missing fact need not fail: `default` may hide it, and give another value than Kubespray's."""
        cold = "default_ipv4" not in self._facts
        unknown = any(word.startswith("ansible_") and word not in self._all for word in words)
        if failed or unknown or (cold and "ansible_facts" in words):
            self.needs_own_facts = True
            self.needs_all_facts |= "hostvars" in words

    def _is_planted(self, name: str, variables: Mapping[str, Any]) -> bool:
        return name in variables and f"ansible_{name}" not in variables and variables[name] == self._facts[name]
