import pytest
from cluster.archives import Safe


@pytest.fixture(scope="module")
def safe(tmp_path_factory):
    return Safe(tmp_path_factory.mktemp("safe"))
