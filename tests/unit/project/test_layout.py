"""Rules about the project itself."""

import ast
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from ansible_collections.day2.kubeadm.plugins.module_utils import turns
from cluster import examples

from tools.reference import generated

ROOT = Path(__file__).parents[3]
LIBRARY = ROOT / "plugins/module_utils"
# Lowest first.
LAYERS = (
    "errors libraries progress clock records config pki clients node cluster checks engine features"
    " checkup renewal turns inventory_drift recording restoring reviving maintaining outgoing debug_log unattended"
    " module_call entry"
)
LEVELS = {layer: level for level, layer in enumerate(LAYERS.split())}
FEATURES = sorted(path.parent.name for path in LIBRARY.glob("features/*/__init__.py"))
SIMULATED = sorted(path for layer in ("cluster", "checks", "engine") for path in LIBRARY.glob(f"{layer}/*.py"))
GENERIC = sorted(path for layer in ("checks", "engine") for path in LIBRARY.glob(f"{layer}/*.py"))
# The modules that know a kubelet's configuration, or how stored data is encrypted.
FEATURE_MODULES = re.compile(
    r"config\.(kubelet\w*|allocatable|eviction|\w*encrypt\w*)|node\.(encryption|resources)|pki\.stored_values"
)
# The same knowledge, in names and strings. The engine may know the kubelet as a process that runs static pods.
FEATURE_WORDS = re.compile(
    r"encrypt|^stored$|hidden_data|evict|allocatable|need_drain|assignments|effective_settings|node_?(pods|proof|checks)",
    re.IGNORECASE,
)
PURE = {"os", "socket", "ssl", "subprocess", "http", "shutil", "glob", "tempfile"}


def imports(path):
    """Each import as a path from the library's root, or from outside with a leading None."""
    package = path.relative_to(LIBRARY).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(), feature_version=(3, 8))):
        if isinstance(node, ast.Import):
            yield from ((None, name.name.split(".")[0]) for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else (None,)
            module = node.module.split(".") if node.module else []
            yield from ((*base, *module, name.name) for name in node.names)


@pytest.mark.parametrize("layer", LEVELS)
def test_imports_point_down_and_never_at_ansible(layer):
    paths = [*LIBRARY.glob(f"{layer}.py"), *LIBRARY.glob(f"{layer}/**/*.py")]
    assert paths
    for path in paths:
        for first, *rest in imports(path):
            if first:
                assert LEVELS[first] <= LEVELS[layer], f"{path} imports {first}"
            else:
                assert not rest[0].startswith("ansible"), path
                assert layer not in ("config", "pki") or rest[0] not in PURE, f"{path} imports {rest[0]}"


def test_every_layer_has_its_place():
    assert {path.stem for path in LIBRARY.glob("[!_]*")} == set(LEVELS)


@pytest.mark.parametrize("feature", FEATURES)
def test_no_feature_imports_another(feature):
    for path in LIBRARY.glob(f"features/{feature}/*.py"):
        assert {each[1] for each in imports(path) if each[0] == "features"} <= {feature}, path


@pytest.mark.parametrize("path", SIMULATED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_engine_names_no_feature_and_can_be_simulated(path):
    texts = {node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)}
    assert not texts & {*FEATURES, *(feature.name for feature in turns.FEATURES)}
    assert not {each[1] for each in imports(path) if not each[0]} & {"time", "socket", "subprocess", "threading"}


def modules_reached(path):
    """The library's modules that a file imports, itself or through the helpers in cluster/."""
    for first, *rest in imports(path):
        if first and (LIBRARY / first).is_dir():
            yield f"{first}.{rest[0]}"
            if first == "cluster":
                yield from modules_reached(LIBRARY / first / f"{rest[0]}.py")


def feature_knowledge(source):
    """What shows that this code knows a kubelet's configuration or the encryption file. Prose does not count."""
    tree = ast.parse(source)
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in (node for node in ast.walk(tree) if node not in docstrings):
        words = (getattr(node, field, None) for field in ("id", "attr", "name", "asname", "arg", "value"))
        yield from (word for word in words if isinstance(word, str) and FEATURE_WORDS.search(word))
        # The engine carries this option for the kubelet's feature, and never reads it.
        if isinstance(node, ast.Attribute) and node.attr == "has_hook":
            yield node.attr
        if isinstance(node, (ast.Compare, ast.Attribute)):
            yield from re.findall(
                r"^KUBELET (?:not )?in \S*settings$|(?:kubelet|\[KUBELET\])\.settings$", ast.unparse(node)
            )


@pytest.mark.parametrize("path", GENERIC, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_engine_imports_nothing_that_knows_kubelet_configuration_or_encryption(path):
    assert not set(filter(FEATURE_MODULES.fullmatch, modules_reached(path)))


@pytest.mark.parametrize("path", GENERIC, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_engine_names_nothing_of_kubelet_configuration_or_encryption(path):
    assert not set(feature_knowledge(path.read_text()))


@pytest.mark.parametrize(
    ("source", "is_found"),
    [
        ("proof = NodeProof(access)", True),
        ("due = KUBELET in plan.settings", True),
        ("before = host.components[KUBELET].settings", True),
        ("later = options.has_hook", True),
        ("stored.remember(host)", True),
        ("path = api.path('encryption-provider-config')", True),
        ("systemd.restart(KUBELET)", False),
        ('"""A feature may encrypt."""', False),
    ],
)
def test_feature_knowledge_is_recognised(source, is_found):
    assert any(feature_knowledge(source)) is is_found


def test_what_is_generated_is_current():
    assert [path for path, text in generated().items() if path.read_text() != text] == [], "run `make docs`"


def test_the_package_holds_the_product_alone(tmp_path):
    subprocess.run(
        ["ansible-galaxy", "collection", "build", "--output-path", tmp_path, ROOT],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as package:
        names = package.getnames()
        contents = [package.extractfile(member).read() for member in package if member.isfile()]
    documents = {"MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "LICENSE", "docs"}
    assert {name.split("/")[0] for name in names} == {*documents, "meta", "playbooks", "plugins", "roles"}
    assert not [name for name in names if "cache" in name]
    assert not any(b"PRIVATE KEY-----\n" in data for data in contents)


def test_the_manual_names_only_playbooks_variables_and_pages_that_exist():
    known = set(re.findall(r"day2_[a-z_]+", (ROOT / "tools/interface.yml").read_text()))
    known |= {
        "day2_outcome",
        "day2_plan",
        "day2_renewed",
        "day2_restarted",
        "day2_requests",
        "day2_signed",
        *(f"day2_{role.name}" for role in ROOT.glob("roles/*")),
    }
    for page in (page for page in examples.PAGES if page.stem != "reports"):
        assert set(re.findall(r"day2_[a-z_]*[a-z]\b", page.read_text())) <= known, page
        for link in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text()):
            assert (page.parent / link).exists(), f"{page} links to {link}"
    assert all((ROOT / f"playbooks/{name}.yml").exists() for name, _ in examples.commands())
