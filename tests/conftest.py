import sys

import pytest


@pytest.fixture(autouse=True)
def no_figure_is_left_open():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def start_cluster():
    """Two worker processes on loopback, with no dashboard."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    workers = LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **options
    )
    return workers, Client(workers, set_as_default=False)


@pytest.fixture(scope="session")
def client():
    workers, client = start_cluster()
    with workers:
        yield client
        client.close()


@pytest.fixture
def cluster(client):
    """The session's client, which is the current one during this test alone."""
    with client.as_current():
        yield client
