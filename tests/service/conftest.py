import pytest

from tests.support.backends import S3, Deployment, Postgres
from tests.support.simulator import Simulator
from tests.support.web import Web

DATABASES = ["sqlite", "postgres"]


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def s3():
    with S3() as running:
        yield running


def _deploy(request, folder, database):
    backends = [request.getfixturevalue(name) for name in ("postgres", "s3") if database == "postgres"]
    return Deployment(folder, *backends)


@pytest.fixture(params=DATABASES)
def deployment(request, tmp_path):
    """Empty, with no node yet, on each database."""
    with _deploy(request, tmp_path, request.param) as made:
        yield made


@pytest.fixture
def cluster(request, tmp_path):
    with _deploy(request, tmp_path, "postgres") as made:
        yield made


@pytest.fixture(scope="session", params=DATABASES)
def running(request, tmp_path_factory):
    """A deployment with one node, which tests share."""
    with _deploy(request, tmp_path_factory.mktemp(request.param), request.param) as made:
        made.start(
            webhook_retry_seconds="0.05,0.05,0.05,0.05,0.05",
            webhook_timeout_seconds=2,
            housekeeping_seconds=0.5,
        )
        yield made


@pytest.fixture
def node(running):
    return running.nodes[0]


@pytest.fixture
def simulator():
    with Simulator() as started:
        yield started


@pytest.fixture
def web():
    with Web() as started:
        yield started
