"""Every player's week as one streamed response."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from aiohttp import web

from stream_app.contract.errors import UserError
from stream_app.contract.roles import Ledger
from stream_app.ledger.exports import csv_header, propensity_csv
from stream_app.text.escaping import json_lines
from stream_app.web.call import Call
from stream_app.web.replies import break_off, log
from stream_app.web.scan import scan

MEDIA_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}


async def export(
    call: Call[Ledger], form: Literal["jsonl", "csv"], until: int, min_messages: int
) -> web.StreamResponse:
    response = web.StreamResponse(
        headers={
            "Content-Type": f"{MEDIA_TYPES[form]}; charset=utf-8",
            "Content-Disposition": f'attachment; filename="propensity.{form}"',
        }
    )

    async def write(chunk: bytes) -> None:
        # Until the first player is at hand, a failure can still get its status.
        if not response.prepared:
            await response.prepare(call.request)
            if form == "csv" and not call.forwarded:
                await response.write(csv_header())
        await response.write(chunk)

    async def chunks() -> AsyncGenerator[bytes, None]:
        encode = propensity_csv if form == "csv" else json_lines
        for share in call.shares():
            if share.owner is None:
                async for run in scan(call.role, share.partitions, until, min_messages):
                    if run:
                        yield encode(run)
            else:
                async with call.forward(share, "GET", call.pinned(until)) as part:
                    async for chunk in part.content.iter_any():
                        yield chunk

    try:
        async with call.until_rebalance(), aclosing(chunks()) as source:
            async for chunk in source:
                await write(chunk)
        await write(b"")
    except Exception as error:
        if not response.prepared:
            raise
        if not isinstance(error, UserError | ConnectionError):
            log.exception("An export failed")
        await break_off(call.request, response)
    return response
