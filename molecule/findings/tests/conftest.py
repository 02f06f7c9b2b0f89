import pytest
from cluster import reports


@pytest.fixture
def check(cluster, tmp_path):
    def run(*arguments, **variables):
        with cluster.unchanged_files():
            return reports.check(cluster, tmp_path, *arguments, **variables)

    return run
