import pytest

from tests.support.memory_worker import memory_pair


@pytest.fixture
async def pair():
    async with memory_pair() as workers:
        yield workers
