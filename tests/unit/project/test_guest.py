"""The collection is a guest in the user's Ansible process, and in Mitogen's on the hosts."""

import ast
from pathlib import Path

import pytest
from ansible.plugins.action import ActionBase

PLUGINS = Path(__file__).parents[3] / "plugins"
COMPAT = PLUGINS / "plugin_utils/ansible_compat.py"
# The collector, the importer, and the packing of modules.
LEFT_ALONE = {"gc", "zipimport", "meta_path", "path_hooks", "path_importer_cache", "_configure_module", "module_common"}
# What Ansible hands to each action plugin.
HANDED = {"_task", "_templar", "_connection"}
# Private, though they do not look it, or are not on the class.
ALSO_PRIVATE = {"ansible_pos", "VaultHelper", "_loader", "_play_context", "_shared_loader_obj", "_display"}


@pytest.fixture(scope="module")
def sources():
    return {path: ast.parse(path.read_text()) for path in PLUGINS.rglob("*.py")}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name.split(".") for each in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from ([*node.module.split("."), each.name] for each in node.names)


def attributes(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]


def test_the_collector_the_importer_and_the_packing_are_left_alone(sources):
    for path, tree in sources.items():
        names = {*(part for each in imported(tree) for part in each), *(node.attr for node in attributes(tree))}
        assert not names & LEFT_ALONE, path


def test_nothing_is_imported_only_to_have_it_loaded():
    assert [path for path in PLUGINS.rglob("*.py") if "noqa: F401" in path.read_text()] == []


def test_ansibles_private_names_are_used_in_one_file(sources):
    private = {name for name in dir(ActionBase) if name.startswith("_") and not name.endswith("__")} | ALSO_PRIVATE
    for path, tree in sources.items():
        if path == COMPAT or path.parent.name == "modules" or "module_utils" in path.parts:
            continue
        for first, *rest in imported(tree):
            assert first != "ansible" or not any(part.startswith("_") for part in rest), path
        for node in attributes(tree):
            reaches_in = node.attr.startswith("_") and any(each.attr in HANDED for each in attributes(node.value))
            assert node.attr not in private - HANDED and not reaches_in, f"{path}:{node.lineno} uses {node.attr}"


def test_an_operation_has_all_its_code_before_it_starts(sources):
    """Under Mitogen it runs in a process that cannot ask the controller for more."""
    for path, tree in sources.items():
        if "module_utils" in path.parts and path.name != "entry.py":
            late = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node not in tree.body]
            assert not [f"{path}:{node.lineno}" for node in late if node.level], "import it at the top"
