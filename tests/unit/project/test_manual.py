"""Rules for the manual, and for the descriptions from which the reference is generated."""

import re

import pytest
from cluster import examples

from tools.reference import ROOT, roles, variable_sets

# Phrases that make sense only to someone who has just read the entry above.
BACK_REFERENCE = re.compile(
    r"\b(the same (for|as|host)|likewise|ditto|its|it|above"
    r"|(first|last|next|other) (two|three|six)|(that|this) file|after that)\b",
    re.IGNORECASE,
)


def anchors(page):
    """Return the link targets that GitHub makes from a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)}


def test_each_variables_description_stands_alone():
    descriptions = {name: spec["description"] for each in variable_sets().values() for name, spec in each.items()}
    assert descriptions
    assert {name: text for name, text in descriptions.items() if BACK_REFERENCE.search(text)} == {}


@pytest.mark.parametrize(
    "text",
    [
        "The same for the scheduler.",
        "By default VAULT_ADDR, and likewise for the next six.",
        "Its secret id.",
        "Wheels of the first two.",
        "A bearer token for that file.",
        "Rebuild it even if healthy.",
    ],
)
def test_what_counts_as_a_back_reference(text):
    assert BACK_REFERENCE.search(text)


def test_every_playbook_comes_from_a_role():
    assert {path.stem for path in ROOT.glob("playbooks/*.yml")} == {role.name for role in roles() if role.playbook}


@pytest.mark.parametrize("page", [*examples.PAGES, ROOT / "benchmarks/README.md"], ids=lambda page: page.name)
def test_links_lead_to_headings_that_exist(page):
    links = re.findall(r"\]\(([^)#:]*)#([^)]*)\)", page.read_text())
    assert [(path, name) for path, name in links if name not in anchors(page.parent / path if path else page)] == []
