"""Make this checkout importable as ansible_collections.day2.kubeadm, whatever its folder is called."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

from ansible.plugins.loader import init_plugin_loader
from hypothesis import settings

_collections = Path(tempfile.mkdtemp(prefix="day2-tests-"))
atexit.register(shutil.rmtree, _collections)
(_collections / "ansible_collections/day2").mkdir(parents=True)
(_collections / "ansible_collections/day2/kubeadm").symlink_to(Path(__file__).resolve().parent.parent)
init_plugin_loader([str(_collections)])
# For the tests that run Ansible's commands.
os.environ["ANSIBLE_COLLECTIONS_PATH"] = str(_collections)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
