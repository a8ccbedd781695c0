import pytest

from stream_app.local.broker import Broker

# Before they are imported, so that their assertions explain themselves.
pytest.register_assert_rewrite("tests.support")

from tests.support.cluster import EAGER_CLEANER, Deployment  # noqa: E402


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("broker"), overrides=EAGER_CLEANER) as running:
        yield running


@pytest.fixture
def deployment(broker, tmp_path):
    with Deployment(broker.address, tmp_path) as new:
        yield new


@pytest.fixture(scope="module")
def shared(broker, tmp_path_factory):
    """A deployment with one worker, for a module's tests that keep to their own players."""
    with Deployment(broker.address, tmp_path_factory.mktemp("shared")) as new:
        new.start_worker()
        yield new


@pytest.fixture(scope="module")
def worker_url(shared):
    return shared.workers[0].url
