"""Routes for moderators."""

from collections.abc import Sequence
from itertools import chain

from typing_extensions import TypedDict

from stream_app.clock import now_ms
from stream_app.contract.roles import Case, Ledger
from stream_app.contract.verdicts import SCHEMA_VERSION, Correction
from stream_app.web.call import Call
from stream_app.web.inputs import CasesQuery, CorrectionRequest


class Page(TypedDict):
    """Newest first, but in the queue of all pending cases those of grooming lead.

    `next` is the following page's `before`, and null on the last page.
    """

    cases: list[Case]
    next: str | None


async def list_cases(call: Call[Ledger], query: CasesQuery) -> Page:
    """Toxic and review verdicts with their evidence, by player or review state."""

    def page(cases: list[Case], more: bool = False) -> Page:
        cases.sort(key=lambda case: case.cursor, reverse=True)
        shown = cases[: query.limit]
        return {"cases": shown, "next": shown[-1].cursor if more or shown != cases else None}

    async def read(partitions: Sequence[int]) -> Page:
        cases: list[Case] = []
        for partition in partitions:
            cases += await call.role.cases(
                partition,
                player_id=query.player_id,
                state=query.state,
                before=query.before,
                limit=query.limit + 1,
            )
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
            **body.model_dump(), corrected_at=now_ms(), schema_version=SCHEMA_VERSION
        )
        await call.role.correct(correction)
        return correction

    return await call.ask_owner(call.role.player_partition(body.player_id), Correction, publish)
