"""Players' weeks as a file: a ranking, or every player in one streamed response."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import msgspec
from aiohttp import web

from stream_app.contract.errors import UserError
from stream_app.contract.propensity import Propensity
from stream_app.contract.roles import Ledger
from stream_app.ledger.exports import COLUMNS, csv_header, flat, propensity_csv
from stream_app.ledger.parquet import ParquetStream
from stream_app.text.escaping import json_lines
from stream_app.web.call import Call
from stream_app.web.replies import break_off, log

MEDIA_TYPES = {
    "jsonl": "application/jsonl",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}


def _headers(form: str) -> dict[str, str]:
    return {
        "Content-Type": MEDIA_TYPES[form] + "; charset=utf-8" * (form != "parquet"),
        "Content-Disposition": f'attachment; filename="propensity.{form}"',
    }


def export_ranking(players: list[Propensity], form: str) -> web.Response:
    if form == "parquet":
        file = ParquetStream(COLUMNS)
        body = file.add(map(flat, players)) + file.end()
    else:
        body = csv_header() + propensity_csv(players) if form == "csv" else json_lines(players)
    return web.Response(body=body, headers=_headers(form))


async def export(
    call: Call[Ledger], form: str, until: int, min_messages: int, game: str | None
) -> web.StreamResponse:
    response = web.StreamResponse(headers=_headers(form))

    async def write(chunk: bytes) -> None:
        # Until the first player is at hand, a failure can still get its status.
        if not response.prepared:
            await response.prepare(call.request)
            if form == "csv" and not call.forwarded:
                await response.write(csv_header())
        await response.write(chunk)

    async def text(form: str) -> AsyncGenerator[bytes, None]:
        encode = propensity_csv if form == "csv" else json_lines
        for share in call.shares():
            if share.owner is None:
                for partition in share.partitions:
                    async for run in call.role.propensities(partition, until, min_messages, game):
                        if run:
                            yield encode(run)
            else:
                url = call.pinned(until).update_query(format=form)
                async with call.forward(share, "GET", url) as part:
                    async for chunk in part.content.iter_any():
                        yield chunk

    async def parquet() -> AsyncGenerator[bytes, None]:
        file, rest = ParquetStream(COLUMNS), b""
        async with aclosing(text("jsonl")) as chunks:
            async for chunk in chunks:
                *lines, rest = (rest + chunk).split(b"\n")
                yield file.add(flat(msgspec.json.decode(line)) for line in lines)
        yield file.end()

    try:
        async with (
            call.until_rebalance(),
            aclosing(parquet() if form == "parquet" else text(form)) as source,
        ):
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
