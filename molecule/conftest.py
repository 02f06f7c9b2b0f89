import pytest
from cluster.cluster import Cluster


@pytest.fixture(scope="session")
def cluster():
    return Cluster()


@pytest.fixture
def figure(request):
    """Print a measurement. Tests never pass or fail by the clock; `make bench` holds those limits."""
    reporter = request.config.pluginmanager.get_plugin("terminalreporter")
    return lambda text: reporter.write_line(f"\n    {text}")


def pytest_runtest_logreport(report):
    """A scenario takes minutes, so show a failure at once."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)
