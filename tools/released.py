"""Record a release's public interface, for the test that holds it: python -m tools.released COMMIT"""

from __future__ import annotations

import ast
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / "tests/unit/project/released.json"
_TERMS = ("type", "elements", "default", "choices", "required", "aliases")

# A name such as "module cert_check/option sans", and the terms on which it is offered.
Entry = tuple[str, dict[str, Any]]


def interface(root: Path) -> dict[str, dict[str, Any]]:
    """Read from the documentation and the YAML of a checkout. Nothing is imported."""
    playbooks: list[Entry] = [(f"playbook {path.stem}", {}) for path in _public(root, "playbooks/*.yml")]
    return dict([*_plugins(root, "module", "modules"), *_plugins(root, "filter", "filter"), *_roles(root), *playbooks])


def _public(root: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(root.glob(pattern)) if not path.name.startswith("_")]


def _plugins(root: Path, kind: str, folder: str) -> Iterator[Entry]:
    for path in _public(root, f"plugins/{folder}/*.py"):
        name, documentation = f"{kind} {path.stem}", _constant(path, "DOCUMENTATION")
        options: dict[str, Any] = {}
        for fragment in documentation.get("extends_documentation_fragment", []):
            file, _, part = fragment.removeprefix("day2.kubeadm.").partition(".")
            shared = _constant(root / f"plugins/doc_fragments/{file}.py", part.upper() or "DOCUMENTATION")
            options |= shared.get("options", {})
        for option, spec in documentation.get("options", {}).items():
            options[option] = options.get(option, {}) | spec
        yield name, {}
        yield from _specs(f"{name}/option", options)
        yield from _specs(f"{name}/result", _constant(path, "RETURN"))


def _constant(path: Path, name: str) -> dict[str, Any]:
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name:
            return yaml.safe_load(ast.literal_eval(node.value)) or {}
    return {}


def _specs(prefix: str, specs: dict[str, Any]) -> Iterator[Entry]:
    for name, spec in specs.items():
        # Ansible's names for a filter's input and answer.
        if name.startswith("_") and name not in ("_input", "_value"):
            continue
        terms = {"type": "str"} | {term: spec[term] for term in _TERMS if term in spec}
        if "choices" in terms:
            terms["choices"] = list(terms["choices"])
        yield f"{prefix} {name}", terms
        for inner in ("suboptions", "options", "contains"):
            yield from _specs(f"{prefix} {name}/key", spec.get(inner, {}))


def _roles(root: Path) -> Iterator[Entry]:
    for role in _public(root, "roles/*"):
        name = f"role {role.name}"
        specs = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
        yield name, {}
        yield from _specs(f"{name}/variable", specs["main"].get("options", {}))
        for tag in sorted(_words(role.glob("tasks/**/*.yml"), "tags") - {"always", "never"}):
            yield f"{name}/tag {tag}", {}
        for topic in sorted(_words(role.glob("handlers/*.yml"), "listen")):
            yield f"{name}/topic {topic}", {}
    # An argument spec only describes a default. These are the ones in force.
    for path in sorted(root.glob("roles/*/defaults/main.yml")):
        for variable, value in (yaml.safe_load(path.read_text()) or {}).items():
            if not variable.startswith("_"):
                yield f"default {variable}", {"default": value}


def _words(paths: Iterator[Path], keyword: str) -> set[str]:
    """The public values of a keyword, on the tasks and blocks in these files."""
    words: set[str] = set()
    tasks = [task for path in paths for task in yaml.safe_load(path.read_text()) or []]
    while tasks:
        task = tasks.pop()
        tasks += [inner for part in ("block", "rescue", "always") for inner in task.get(part, [])]
        given = task.get(keyword, [])
        words.update([given] if isinstance(given, str) else given)
    return {word for word in words if not word.startswith("_")}


def _git(*args: str) -> bytes:
    return subprocess.run(["git", *args], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in _git("ls-tree", "-r", "--name-only", commit, "playbooks", "plugins", "roles").decode().splitlines():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_git("show", f"{commit}:{name}"))
        lines = [f"{json.dumps(name)}: {json.dumps(terms)}" for name, terms in interface(Path(folder)).items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
