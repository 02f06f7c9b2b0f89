import pytest
from cluster.cluster import Cluster


@pytest.fixture(scope="session")
def cluster():
    return Cluster()


@pytest.fixture
def figure(capsys):
    """Print a measurement. Tests never pass or fail by the clock; `make bench` holds those limits."""

    def show(text):
        with capsys.disabled():
            print(f"\n    {text}", flush=True)

    return show


def pytest_runtest_logreport(report):
    """A scenario takes minutes, so show a failure at once."""
    if report.failed:
        print(f"\n{report.longreprtext}", flush=True)


@pytest.fixture(scope="session", autouse=True)
def no_findings(cluster):
    """Every scenario starts on a healthy cluster, whatever its layout."""
    cluster.play("check", day2_fail_on=["unhealthy", "drift"]).succeeds()
