"""One request, and how it reaches the workers that own its partitions.

A worker passes a request on unchanged, with a header that names the partitions to answer for.
A request with that header is never passed on again.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar, cast

import aiohttp
import orjson
from aiohttp import web
from yarl import URL

from stream_app.contract.errors import UserError
from stream_app.contract.worker import TableName, UnavailableError, Worker
from stream_app.web.replies import RefusedError, reason_of

T = TypeVar("T")

_SHARE_HEADER = "Matchwarden-Partitions"
_SHARE = re.compile(r"(contexts|players) (\d{1,6}(?:,\d{1,6})*)", re.ASCII)
_WATCH_S = 0.25

SESSION = web.AppKey("session", aiohttp.ClientSession)


async def peer_session(app: web.Application) -> AsyncIterator[None]:
    # No limit on connections, or long exports could leave none for moderation.
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(connect=1),
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as app[SESSION]:
        yield


@asynccontextmanager
async def within(seconds: float | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise UnavailableError(f"No answer within {seconds} s.") from None


@dataclass(frozen=True)
class Share:
    """The partitions of a table that one worker owns. `owner` is None for this worker."""

    owner: str | None
    table: TableName
    partitions: Sequence[int]


@dataclass(frozen=True)
class Call:
    request: web.Request
    worker: Worker

    @property
    def forwarded(self) -> bool:
        return _SHARE_HEADER in self.request.headers

    def shares(self, table: TableName) -> list[Share]:
        """Whom to ask for all of a table, or for the part that another worker asked for."""
        owners = self.worker.owners(table)
        if not owners:
            raise UnavailableError("The worker has not joined its group yet.")
        if self.forwarded:
            asked = _SHARE.fullmatch(self.request.headers[_SHARE_HEADER])
            if not asked:
                raise UserError(f"{_SHARE_HEADER} is for workers alone.")
            if asked[1] != table:
                return []
            return [self._own(table, [int(number) for number in asked[2].split(",")])]
        partitions = defaultdict(list)
        for partition, owner in enumerate(owners):
            partitions[owner].append(partition)
        return [Share(owner, table, owned) for owner, owned in partitions.items()]

    async def ask_owner(
        self, table: TableName, partition: int, answer: Callable[[], Awaitable[T]]
    ) -> T:
        """`answer` on the partition's owner."""
        if self.forwarded:
            self._own(table, [partition])
        elif owner := self.worker.owners(table)[partition]:
            share = Share(owner, table, [partition])
            async with self.forward(share, self.request.method, self.request.rel_url) as response:
                return cast(T, orjson.loads(await response.read()))
        return await answer()

    async def ask_all(
        self, table: TableName, answer: Callable[[Sequence[int]], Awaitable[T]], url: URL
    ) -> list[T]:
        """`answer` for this worker's partitions, and GET `url` for the others'. All or nothing."""

        async def ask(share: Share) -> T:
            if share.owner is None:
                return await answer(share.partitions)
            async with self.forward(share, "GET", url) as response:
                return cast(T, orjson.loads(await response.read()))

        async with self.until_rebalance(table):
            tasks = [asyncio.create_task(ask(share)) for share in self.shares(table)]
            try:
                return await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()

    @asynccontextmanager
    async def forward(
        self, share: Share, method: str, url: URL
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The owner's successful response. Its refusal becomes ours."""
        headers = {_SHARE_HEADER: f"{share.table} {','.join(map(str, share.partitions))}"}
        if "Authorization" in self.request.headers:
            headers["Authorization"] = self.request.headers["Authorization"]
        body = await self.request.read() if method == "POST" else None
        try:
            async with self.request.app[SESSION].request(
                method,
                URL(f"{share.owner}{url.raw_path_qs}", encoded=True),
                headers=headers,
                data=body,
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    reason = reason_of(await response.read(), response.status)
                    raise RefusedError(response.status, reason)
                yield response
        except aiohttp.ClientError:
            raise UnavailableError(f"The worker at {share.owner} did not answer.") from None

    @asynccontextmanager
    async def until_rebalance(self, table: TableName) -> AsyncIterator[None]:
        """Give up when partitions move or the caller leaves.

        No timeout suits a scan of any size, but a frozen owner soon loses its partitions.
        """
        owners = list(self.worker.owners(table))

        async def watch(deadline: asyncio.Timeout) -> None:
            try:
                while self.request.transport and list(self.worker.owners(table)) == owners:
                    await asyncio.sleep(_WATCH_S)
            except UnavailableError:
                pass
            deadline.reschedule(0)

        try:
            async with asyncio.timeout(None) as deadline:
                watcher = asyncio.create_task(watch(deadline))
                try:
                    yield
                finally:
                    watcher.cancel()
        except TimeoutError:
            raise UnavailableError("Partitions moved between workers.") from None

    def pinned(self, until: int) -> URL:
        """This request's URL with its week settled, so that no owner's clock matters."""
        return self.request.rel_url.update_query(until=until, weeks_ago=0)

    def _own(self, table: TableName, partitions: Sequence[int]) -> Share:
        owners = self.worker.owners(table)
        if any(partition >= len(owners) or owners[partition] for partition in partitions):
            raise UnavailableError("Partitions are moving between workers.")
        return Share(None, table, partitions)
