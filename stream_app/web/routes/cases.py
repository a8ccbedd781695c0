"""Routes for moderators."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from msgspec import UNSET
from msgspec.structs import astuple
from typing_extensions import TypedDict

from stream_app.clock import now_ms
from stream_app.contract.cases import Case, CaseCount, CaseFilter, Overview
from stream_app.contract.propensity import HOUR_MS
from stream_app.contract.roles import Ledger
from stream_app.contract.verdicts import SCHEMA_VERSION, Correction
from stream_app.web.call import Call
from stream_app.web.guard import CALLER, Caller
from stream_app.web.inputs import CasesQuery, CorrectionRequest
from stream_app.web.roles import Roles


class Page(TypedDict):
    """`next` is the following page's `before`, and null on the last page."""

    cases: list[Case]
    next: str | None


async def me(call: Call[Roles]) -> Caller:
    """The name and the rights of the token that asks."""
    return call.request[CALLER]


async def overview(call: Call[Ledger]) -> Overview:
    """Whether chat is arriving, and how many cases there are of each kind."""

    async def read(partitions: Sequence[int]) -> Overview:
        return _merged(map(call.role.overview, partitions))

    return _merged(await call.ask_all(Overview, read, call.request.rel_url))


def _merged(parts: Iterable[Overview]) -> Overview:
    last_at, minutes, cases = 0, Counter[int](), Counter[tuple[Any, ...]]()
    for part in parts:
        last_at = max(last_at, part.last_verdict_at or 0)
        minutes.update(part.verdicts_by_minute)
        cases.update({astuple(count)[:-1]: count.cases for count in part.counts})
    recent = {at: minutes[at] for at in sorted(minutes) if at > now_ms() - HOUR_MS}
    counts = [
        CaseCount(game, category, state, toxic, n)
        for (game, category, state, toxic), n in cases.items()
    ]
    return Overview(last_at or None, recent, counts)


async def list_cases(call: Call[Ledger], query: CasesQuery) -> Page:
    """Flagged, reported and corrected messages, with their evidence."""
    is_queue = query.state == "pending" and not query.player_id
    wanted = CaseFilter(
        **query.model_dump(include=set(CaseFilter._fields)),
        by_urgency=query.order == "urgency" or (is_queue and not query.order),
    )

    def page(cases: list[Case], more: bool = False) -> Page:
        cases.sort(key=lambda case: case.cursor, reverse=True)
        shown = cases[: query.limit]
        return {"cases": shown, "next": shown[-1].cursor if more or shown != cases else None}

    async def read(partitions: Sequence[int]) -> Page:
        cases: list[Case] = []
        for partition in partitions:
            cases += await call.role.cases(partition, wanted, query.before, query.limit + 1)
        return page(cases)

    if query.player_id:
        partition = call.role.player_partition(query.player_id)
        return await call.ask_owner(partition, Page, lambda: read([partition]))
    parts = await call.ask_all(Page, read, call.request.rel_url)
    return page(
        list(chain.from_iterable(part["cases"] for part in parts)),
        more=any(part["next"] for part in parts),
    )


async def correct(call: Call[Ledger], body: CorrectionRequest) -> Correction:
    """Confirm or overturn a verdict. The reply comes once the propensity has changed."""

    async def publish() -> Correction:
        correction = Correction(
            **body.model_dump(exclude={"moderator", "replaces", "judged_at"}),
            moderator=call.moderator(body.moderator),
            corrected_at=now_ms(),
            schema_version=SCHEMA_VERSION,
        )
        replaces = body.replaces if "replaces" in body.model_fields_set else UNSET
        return await call.role.correct(correction, replaces, body.judged_at)

    return await call.ask_owner(call.role.player_partition(body.player_id), Correction, publish)
