"""`make test` runs every playbook on a live cluster, and the weekly workflow runs every scenario."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lab.settings import LAYOUTS
from tools import scenarios

ROOT = Path(__file__).parents[3]
# A folder with tests and no molecule.yml would never run, so it counts too.
NAMES = sorted(
    {
        path.relative_to(ROOT).parts[1]
        for each in ("molecule.yml", "tests/*.py")
        for path in ROOT.glob(f"molecule/*/{each}")
    }
)
WEEKLY = yaml.safe_load((ROOT / ".github/workflows/weekly.yml").read_text())["jobs"]


def config_of(scenario):
    return yaml.safe_load((ROOT / "molecule" / scenario / "molecule.yml").read_text())


def files_of(scenario):
    folder = config_of(scenario).get("verifier", {}).get("directory", "tests")
    return sorted((ROOT / "molecule" / scenario / folder).glob("test_*.py"))


def is_slow(node):
    return "slow" in ast.unparse(node).lower()


def quick_tests(source):
    """Yield the tests of a file that are not slow. A test with any slow parameter counts as slow."""
    body = ast.parse(source).body
    if any(ast.unparse(node).startswith("pytestmark =") and is_slow(node) for node in body):
        return
    for node in body:
        is_test = isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
        if is_test and not any(map(is_slow, node.decorator_list)):
            yield node


def playbooks_run(source):
    """Return each NAME in `cluster.play("NAME", ...).succeeds()` of a file's quick tests, leaving out check mode."""
    calls = (
        node.value
        for test in quick_tests(source)
        for node in ast.walk(test)
        if isinstance(node, ast.Attribute) and node.attr == "succeeds"
    )
    matches = (re.match(r"cluster\.play\('(\w+)'(?!.*'--check')", ast.unparse(call)) for call in calls)
    return {match[1] for match in matches if match}


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("def test_a(): cluster.play('etcd', a=1).succeeds()", {"etcd"}),
        ("def test_a(): cluster.play('etcd', '--check').succeeds()", set()),
        ("def test_a(): cluster.play('etcd').fails()", set()),
        ("def unused(): cluster.play('etcd').succeeds()", set()),
        ("@pytest.mark.slow\ndef test_a(): cluster.play('etcd').succeeds()", set()),
        ("pytestmark = pytest.mark.slow\ndef test_a(): cluster.play('etcd').succeeds()", set()),
    ],
)
def test_only_a_real_run_in_a_quick_test_counts(source, found):
    assert playbooks_run(source) == found


def test_make_test_runs_every_playbook():
    run = {name for each in scenarios.QUICK for path in files_of(each) for name in playbooks_run(path.read_text())}
    assert run == {path.stem for path in ROOT.glob("playbooks/*.yml")}, "add the playbook to the scenario tour"
    assert "\tpython -m tools.scenarios --quick\n" in (ROOT / "Makefile").read_text()


@pytest.mark.parametrize("name", NAMES)
def test_a_scenario_has_a_story_a_layout_and_a_test_that_is_not_slow(name):
    (platform,) = config_of(name)["platforms"]
    assert scenarios.stories()[name] and platform["name"] in LAYOUTS
    assert [test for path in files_of(name) for test in quick_tests(path.read_text())]


def test_the_weekly_workflow_runs_every_scenario_with_its_slow_tests(tmp_path):
    output, job = tmp_path / "output", WEEKLY["scenario"]
    script = WEEKLY["list"]["steps"][-1]["run"]
    subprocess.run(["bash", "-ec", script], cwd=ROOT, env={**os.environ, "GITHUB_OUTPUT": str(output)}, check=True)
    assert json.loads(output.read_text().removeprefix("scenarios=")) == NAMES
    assert job["strategy"] == {"fail-fast": False, "matrix": {"name": "${{ fromJSON(needs.list.outputs.scenarios) }}"}}
    assert job["steps"][-1]["run"] == "sudo ./run scenario NAME=${{ matrix.name }} SLOW=1"


@pytest.mark.parametrize("names", [[], ["no_such"]])
def test_a_missing_or_unknown_name_gets_the_list(names):
    command = [sys.executable, "-m", "tools.scenarios", *names]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and re.findall(r"(?m)^  (\w+)", done.stderr) == NAMES
