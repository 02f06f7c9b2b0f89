import pytest
from unit.controller.plays import Plays


@pytest.fixture
def plays(tmp_path):
    return Plays(tmp_path)
