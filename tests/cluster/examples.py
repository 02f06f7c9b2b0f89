"""The examples in the README and the manual."""

import re
import shlex
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    for page in PAGES:
        for number, text in enumerate(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL), 1):
            yield f"{page.stem}-{number}", text


def commands():
    """Each command line as a playbook's name and its arguments."""
    lines = dict.fromkeys(
        line for _, text in blocks("sh") for line in text.splitlines() if line.startswith("ansible-playbook")
    )
    return [(words[3].removeprefix("day2.kubeadm."), words[4:]) for words in map(shlex.split, lines)]


def plays():
    return {name: text for name, text in blocks("yaml") if "\n  hosts:" in text}


def variables():
    return {name: yaml.safe_load(text) for name, text in blocks("yaml") if not text.startswith("-")}
