"""Write the roles' argument specs and READMEs, and docs/reference.md. A test holds that they are current."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Written by `make docs` from tools/interface.yml and the modules. Edit those."
UNDO = "Run `day2.kubeadm.rollback`. A change that does not come up is undone at once."


def generated() -> dict[Path, str]:
    interface = yaml.safe_load((ROOT / "tools/interface.yml").read_text())
    defaults = yaml.safe_load((ROOT / "roles/preflight/defaults/main.yml").read_text())
    sets = {
        key: {name: _option(name, row, defaults) for name, row in rows.items()}
        for key, rows in interface["variables"].items()
    }
    files = {}
    for name, role in interface["roles"].items():
        options = {option: spec for key in role["takes"] for option, spec in sets[key].items()}
        main = {"short_description": role["summary"], "description": [role["changes"]], "options": options}
        files[ROOT / f"roles/{name}/meta/argument_specs.yml"] = _yaml({"argument_specs": {"main": main}})
        about = {
            "author": "The day2.kubeadm contributors",
            "description": role["summary"],
            "license": "GPL-3.0-or-later",
            "min_ansible_version": "2.16",
        }
        files[ROOT / f"roles/{name}/meta/main.yml"] = _yaml({"galaxy_info": about, "allow_duplicates": True})
        files[ROOT / f"roles/{name}/README.md"] = (
            f"<!-- {NOTICE} -->\n# day2.kubeadm.{name}\n\n{role['summary']}.\n\n- **Changes:** {role['changes']}\n-"
            f" **Restarts:** {role['restarts']}\n- **To go back:** {role.get('undo', UNDO)}\n- **Tag:**"
            f" `day2_{name}`\n\n{_options(options)}"
        )
    roles = "".join(
        f"| [`{name}`](../roles/{name}/README.md) | {role['summary']} |\n" for name, role in interface["roles"].items()
    )
    variables = {name: spec for options in sets.values() for name, spec in options.items()}
    modules = "\n".join(_module(path) for path in sorted(ROOT.glob("plugins/modules/[a-z]*.py")))
    files[ROOT / "docs/reference.md"] = (
        f"<!-- {NOTICE} -->\n# Reference\n\n## Roles\n\nAll but the last two have a playbook of the same name.\n\n"
        f"| Role | Does |\n|---|---|\n{roles}\n## Variables\n\n{_options(variables)}\n## Modules\n\n"
        f"`ansible-doc day2.kubeadm.NAME` adds examples, and the options that all share.\n\n{modules}"
    )
    return files


def _option(name: str, row: list[Any], defaults: dict[str, Any]) -> dict[str, Any]:
    kind, description, *more = row
    extras = {
        **({"elements": "str"} if kind == "list" else {}),
        **({"default": defaults[name]} if name in defaults else {}),
    }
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
