"""Run the ansible-test sanity tests that need no download, on the installed copy of the collection."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

# These fetch their own tools. ruff, ansible-lint and antsibull-docs cover most of what they check.
ONLINE = ("ansible-doc", "changelog", "import", "pep8", "pylint", "runtime-metadata", "validate-modules", "yamllint")

if __name__ == "__main__":
    installed = Path(os.environ["ANSIBLE_COLLECTIONS_PATH"], "ansible_collections/day2/kubeadm")
    # ansible-test lists files with git, and the checkout ignores this folder.
    subprocess.run(["git", "init", "--quiet"], cwd=installed, check=True)
    skips = [word for name in ONLINE for word in ("--skip-test", name)]
    command = ["ansible-test", "sanity", "--local", "--python", f"{sys.version_info[0]}.{sys.version_info[1]}", *skips]
    sys.exit(subprocess.run(command, cwd=installed, stdin=subprocess.DEVNULL, check=False).returncode)
