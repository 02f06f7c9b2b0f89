import pytest


@pytest.fixture(autouse=True)
def no_back_off(cluster):
    """Each test starts with fresh kubelets, so that it does not wait for the back-off that an earlier one caused."""
    cluster.forget_back_off()
