import contextlib
import os
import shutil
from pathlib import Path

import pytest
from cluster.flags import recorded
from cluster.hosts import MANIFESTS

# In each file, the refusal that is made to find nothing.
REFUSALS = {
    "features/flags/hazards.py": "hazards = lambda *_: ()",
    "features/key_rotation/stored.py": "refusal_reason = lambda *_: None",
    "checks/verify.py": "require_trust = lambda *_: None",
}


@pytest.fixture(scope="session")
def no_refusals(tmp_path_factory):
    """Return the environment for a copy of the collection in which only the smoke tests guard a turn."""
    folder, own = tmp_path_factory.mktemp("collection"), "ansible_collections/day2/kubeadm"
    for part in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(Path(os.environ["ANSIBLE_COLLECTIONS_PATH"], own, part), folder / own / part)
    for name, line in REFUSALS.items():
        path = folder / own / "plugins/module_utils" / name
        assert f"def {line.split()[0]}(" in path.read_text()
        path.write_text(f"{path.read_text()}\n{line}\n")
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder)}


@pytest.fixture
def undone(cluster):
    """Return a context that requires the first host's manifests back, no change on other hosts, and good health."""

    @contextlib.contextmanager
    def check():
        before = cluster.first.sh(f"sha256sum {MANIFESTS}/*"), recorded(cluster)
        with cluster.unchanged_files(cluster.nodes[1:]):
            yield
        assert (cluster.first.sh(f"sha256sum {MANIFESTS}/*"), recorded(cluster)) == before
        cluster.wait_until_healthy()

    return check
