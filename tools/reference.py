"""Write the playbooks, the roles' defaults, specs and READMEs, and the reference. A test checks they are current."""

from __future__ import annotations

import ast
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml

from . import steps

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Written by `make docs` from roles/*/meta/about.yml, tools/interface.yml and the modules. Edit those."
UNDO = "Run `day2.kubeadm.rollback`. A change after which a component is not healthy is undone at once."
PLAYBOOK = """\
---
# Written by `make docs` from roles/{role}/meta/about.yml. Edit that file.
- name: {name}
  hosts: "{{{{ groups | day2.kubeadm._cluster_hosts }}}}"
  become: true
  gather_facts: false
  tasks:
    - name: Run the role, which checks its variables once it has the facts for them
      ansible.builtin.import_role:
        name: day2.kubeadm.{role}
        rolespec_validate: false
"""


@dataclass(frozen=True)
class Role:
    """A role's name, and the keys of its meta/about.yml."""

    name: str
    summary: str
    # The sets of variables in tools/interface.yml that the role accepts.
    takes: list[str]
    changes: str
    restarts: str
    # The play's `name` and optionally `vars` for the role, or false for a role that has no playbook.
    playbook: dict[str, Any] | Literal[False]
    undo: str = UNDO


def roles() -> list[Role]:
    """Read every role's meta/about.yml. Roles with a playbook come first, in alphabetical order."""
    found = [
        Role(folder.name, **yaml.safe_load((folder / "meta/about.yml").read_text())) for folder in ROOT.glob("roles/*/")
    ]
    return sorted(found, key=lambda role: (not role.playbook, role.name))


def variable_sets() -> dict[str, dict[str, Any]]:
    """Return the argument spec of each set of variables in tools/interface.yml."""
    interface = yaml.safe_load((ROOT / "tools/interface.yml").read_text())
    return {key: {name: _option(row) for name, row in rows.items()} for key, rows in interface["variables"].items()}


def generated() -> dict[Path, str]:
    """Return the text of every generated file, by path."""
    sets, all_roles = variable_sets(), roles()
    files = {ROOT / "docs/reference.md": _reference(all_roles, sets)}
    # Every role imports preflight, and so gets these.
    defaults = {name: spec["default"] for each in sets.values() for name, spec in each.items() if "default" in spec}
    files[ROOT / "roles/preflight/defaults/main.yml"] = _yaml(defaults)
    for role in all_roles:
        files.update(_role_files(role, {name: spec for key in role.takes for name, spec in sets[key].items()}))
        if role.playbook:
            files[ROOT / f"playbooks/{role.name}.yml"] = _playbook(role.name, role.playbook)
    return {**files, **steps.generated()}


def _role_files(role: Role, options: dict[str, Any]) -> dict[Path, str]:
    main = {"short_description": role.summary, "description": [role.changes], "options": options}
    galaxy_info = {
        "author": "The day2.kubeadm contributors",
        "description": role.summary,
        "license": "GPL-3.0-or-later",
        "min_ansible_version": "2.16",
    }
    folder = ROOT / "roles" / role.name
    return {
        folder / "meta/argument_specs.yml": _yaml({"argument_specs": {"main": main}}),
        folder / "meta/main.yml": _yaml({"galaxy_info": galaxy_info, "allow_duplicates": True}),
        folder / "README.md": (
            f"<!-- {NOTICE} -->\n# day2.kubeadm.{role.name}\n\n{role.summary}.\n\n"
            f"- **Changes:** {role.changes}\n- **Restarts:** {role.restarts}\n- **To go back:** {role.undo}\n"
            f"- **Tag:** `day2_{role.name}`\n\n{_options(options)}"
        ),
    }


def _playbook(role: str, play: dict[str, Any]) -> str:
    text = PLAYBOOK.format(role=role, name=play["name"])
    if "vars" in play:
        text += textwrap.indent(yaml.safe_dump({"vars": play["vars"]}), " " * 6)
    return text


def _reference(all_roles: list[Role], sets: dict[str, dict[str, Any]]) -> str:
    rows = "".join(f"| [`{role.name}`](../roles/{role.name}/README.md) | {role.summary} |\n" for role in all_roles)
    without_playbook = " and ".join(f"`{role.name}`" for role in all_roles if not role.playbook)
    variables = {name: spec for options in sets.values() for name, spec in options.items()}
    modules = "\n".join(_module(path) for path in sorted(ROOT.glob("plugins/modules/[a-z]*.py")))
    return (
        f"<!-- {NOTICE} -->\n# Reference\n\n"
        "[Safety](safety.md#terms) defines turn, roll, gate, staged, stale and smoke test.\n\n"
        f"## Roles\n\nEvery role except {without_playbook} has a playbook of the same name.\n\n"
        f"| Role | Does |\n|---|---|\n{rows}\n## Variables\n\n{_options(variables)}\n## Modules\n\n"
        f"`ansible-doc day2.kubeadm.NAME` also shows examples, and the options that all modules share.\n\n{modules}"
    )


def _option(row: list[Any]) -> dict[str, Any]:
    kind, description, *more = row
    extras = {"elements": "str"} if kind == "list" else {}
    return {"description": description, "type": kind, **extras, **(more[0] if more else {})}


def _module(path: Path) -> str:
    tree = ast.parse(path.read_text())
    texts = {
        ast.unparse(node.targets[0]): ast.literal_eval(node.value) for node in tree.body if isinstance(node, ast.Assign)
    }
    doc, returns = yaml.safe_load(texts["DOCUMENTATION"]), yaml.safe_load(texts["RETURN"])
    results = "".join(f"| `{name}` | {_prose(each['description'])} |\n" for name, each in returns.items())
    return (
        f"### {path.stem}\n\n{doc['short_description']}. {_prose(doc['description'])}\n\n{_options(doc['options'])}\n|"
        f" Result | Meaning |\n|---|---|\n{results}"
    )


def _options(options: dict[str, Any]) -> str:
    rows = []
    for name, spec in options.items():
        shown = yaml.safe_dump([spec.get("default")], default_flow_style=True).strip()[1:-1]
        default = "required" if spec.get("required") else f"`{shown}`" if "default" in spec else ""
        choices = f" One of {', '.join(f'`{each}`' for each in spec['choices'])}." if "choices" in spec else ""
        rows.append(f"| `{name}` | {default} | {_prose(spec['description'])}{choices} |\n")
    return "| Name | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def _prose(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b(?:[CMOV]|RV)\((?:day2\.kubeadm\.)?([^)]*)\)", r"`\1`", text).replace("#module:", ".")


def _yaml(data: Any) -> str:
    class Indented(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

    return f"---\n# {NOTICE}\n" + yaml.dump(data, Dumper=Indented, sort_keys=False, width=110)


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
