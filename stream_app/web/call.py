"""One request, and how it reaches the workers that own its partitions.

A worker passes a request on unchanged, with a header that names the partitions to answer for.
A request with that header is never passed on again.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from stream_app.contract.errors import UserError
from stream_app.contract.roles import Role, UnavailableError
from stream_app.web.guard import CALLER
from stream_app.web.replies import RefusedError, reason_of

T = TypeVar("T")
R = TypeVar("R", covariant=True)

SHARE_HEADER = "Matchwarden-Partitions"
_SHARE = re.compile(r"\d{1,6}(?:,\d{1,6})*", re.ASCII)
_WATCH_S = 0.25

SESSION = web.AppKey("session", aiohttp.ClientSession)
OWN_URL = web.AppKey("own_url", str)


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


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """All results, or the first failure, after which the rest is given up."""
    tasks = list(map(asyncio.create_task, work))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


@dataclass(frozen=True)
class Share:
    """The partitions of a role that one worker owns. `owner` is None for this worker."""

    owner: str | None
    partitions: Sequence[int]


@dataclass(frozen=True)
class Call(Generic[R]):
    request: web.Request
    # The role that the route belongs to, or `Roles` for a route about the whole worker.
    role: R

    @property
    def forwarded(self) -> bool:
        return SHARE_HEADER in self.request.headers

    def moderator(self, claimed: str | None) -> str:
        """The name on a moderator's own token, whatever they claim."""
        if not (name := self.request[CALLER].name or claimed):
            raise UserError("moderator: is needed, unless the token is a moderator's own")
        return name

    def shares(self: "Call[Role]") -> list[Share]:
        """Whom to ask for all partitions, or for those that another worker asked for."""
        owners = self.role.owners()
        if not owners:
            raise UnavailableError("The worker has not joined its group yet.")
        if self.forwarded:
            asked = _SHARE.fullmatch(self.request.headers[SHARE_HEADER])
            if not asked:
                raise UserError(f"{SHARE_HEADER} is for workers alone.")
            return [self._own([int(number) for number in asked[0].split(",")])]
        partitions = defaultdict(list)
        for partition, owner in enumerate(owners):
            partitions[owner].append(partition)
        return [Share(owner, owned) for owner, owned in partitions.items()]

    async def ask_owner(
        self: "Call[Role]", partition: int, kind: type[T], answer: Callable[[], Awaitable[T]]
    ) -> T:
        """`answer` on the partition's owner."""
        if self.forwarded:
            self._own([partition])
        elif owner := self.role.owners()[partition]:
            share = Share(owner, [partition])
            async with self.forward(share, self.request.method, self.request.rel_url) as response:
                return msgspec.json.decode(await response.read(), type=kind)
        return await answer()

    async def ask_anew(self, url: URL, kind: type[T]) -> T:
        """GET another route of this worker, which finds its role and its owners."""
        async with self.forward(Share(self.request.app[OWN_URL], ()), "GET", url) as response:
            return msgspec.json.decode(await response.read(), type=kind)

    async def ask_all(
        self: "Call[Role]", kind: type[T], answer: Callable[[Sequence[int]], Awaitable[T]], url: URL
    ) -> list[T]:
        """`answer` for this worker's partitions, and GET `url` for the others'. All or nothing."""

        async def ask(share: Share) -> T:
            if share.owner is None:
                return await answer(share.partitions)
            async with self.forward(share, "GET", url) as response:
                return msgspec.json.decode(await response.read(), type=kind)

        async with self.until_rebalance():
            return await together(map(ask, self.shares()))

    @asynccontextmanager
    async def forward(
        self, share: Share, method: str, url: URL, body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The owner's successful response. Its refusal becomes ours."""
        headers = {SHARE_HEADER: ",".join(map(str, share.partitions))} if share.partitions else {}
        if "Authorization" in self.request.headers:
            headers["Authorization"] = self.request.headers["Authorization"]
        if body is None and method == "POST":
            body = await self.request.read()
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
    async def until_rebalance(self: "Call[Role]") -> AsyncIterator[None]:
        """Give up when partitions move.

        No timeout suits a scan of any size, but a frozen owner soon loses its partitions.
        """
        owners = list(self.role.owners())

        async def watch(deadline: asyncio.Timeout) -> None:
            try:
                while list(self.role.owners()) == owners:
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

    def _own(self: "Call[Role]", partitions: Sequence[int]) -> Share:
        owners = self.role.owners()
        if any(partition >= len(owners) or owners[partition] for partition in partitions):
            raise UnavailableError("Partitions are moving between workers.")
        return Share(None, partitions)
