import os
import runpy
from pathlib import Path

import pytest

GUARD = Path(__file__).parent / "guard"
runpy.run_path(str(GUARD / "sitecustomize.py"))


class Sockets:
    def __init__(self, folder):
        self.folder = folder

    def allow(self, host, port):
        """For a server that the test has started."""
        (self.folder / f"{host} {port}").touch()

    def take_refused(self):
        path = self.folder / "refused"
        refused = path.read_text() if path.exists() else ""
        path.unlink(missing_ok=True)
        return refused


@pytest.fixture(autouse=True)
def sockets(tmp_path_factory):
    found = Sockets(tmp_path_factory.mktemp("sockets"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAY2_TEST_SOCKETS", str(found.folder))
        patch.setenv("PYTHONPATH", str(GUARD), prepend=os.pathsep)
        yield found
    assert found.take_refused() == "", "the test reached for a socket that it had not set up"
