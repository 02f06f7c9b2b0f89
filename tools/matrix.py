"""Run the controller's tests and the default scenario on each row of versions in docs/versions.md."""

from __future__ import annotations

import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from lab import rootfs

# name: (the controller's Python, ansible-core, Kubernetes, the hosts' Python, their libraries)
MATRIX = {
    "oldest": ("3.11", "ansible-core==2.16.*", "1.25.3", "3.8", "cryptography==3.3 PyYAML==5.3.1"),
    "kubespray": ("3.11", "ansible-core==2.18.*", "1.34.3", "", ""),
    "newest": ("3.14", "ansible-core", "1.34.3", "3.14", "cryptography PyYAML"),
}


def environment(python: str, packages: str) -> Path:
    def build(folder: Path) -> None:
        rootfs.conda(folder, f"python={python}", "pip")
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", *packages.split()], check=True)

    return rootfs.cached(f"python/{python}-{rootfs.digest([], packages)}", build)


def controller(python: str, core: str) -> Path:
    """Return the folder with that ansible-core's programs. Its Mitogen is the one that the tests here use."""
    return environment(python, f"{core} mitogen=={metadata.version('mitogen')}") / "bin"


def main() -> int:
    failed = []
    for name in sys.argv[1:] or MATRIX:
        python, core, kubernetes, host_python, libraries = MATRIX[name]
        settings = {"DAY2_ANSIBLE": str(controller(python, core)), "DAY2_LAB_KUBERNETES": kubernetes}
        if host_python:
            settings["DAY2_LAB_PYTHON"] = str(environment(host_python, libraries))
        print(f"=== {name}", flush=True)
        steps = (["pytest", "-q", "tests/unit/controller"], ["tools.scenarios", "default"])
        runs = [
            subprocess.run([sys.executable, "-m", *step], env={**os.environ, **settings}, check=False) for step in steps
        ]
        if any(run.returncode for run in runs):
            failed.append(name)
    print(f"Failed: {', '.join(failed)}" if failed else "The matrix passed.")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
