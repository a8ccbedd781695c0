import pytest

from tests.support.cluster import Deployment, eventually
from tests.support.memory_worker import memory_pair


@pytest.fixture
async def pair():
    async with memory_pair() as workers:
        yield workers


@pytest.fixture(scope="module")
def two(broker, tmp_path_factory):
    with Deployment(broker.address, tmp_path_factory.mktemp("web"), partitions=4) as deployment:
        workers = [deployment.start_worker(wait=False) for _ in range(2)]

        def owns_some(worker):
            return all(worker.owned(deployment.topic(name)) for name in ("admitted", "verdicts"))

        eventually(lambda: all(owns_some(each.wait_ready()) for each in workers), "a share each")
        yield deployment
