"""Routes about a player's standing and sanctions."""

import uuid
from functools import partial

from typing_extensions import TypedDict

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.propensity import is_of_game
from stream_app.contract.roles import Ledger
from stream_app.contract.sanctions import PastSanction, Sanction, Standing
from stream_app.contract.verdicts import SCHEMA_VERSION
from stream_app.web.call import Call
from stream_app.web.inputs import GameQuery, LiftRequest, PlayerQuery, SanctionRequest


class Sanctions(TypedDict):
    """Newest first."""

    standing: Standing
    sanctions: list[PastSanction]


async def standing(call: Call[Ledger], player_id: str, query: GameQuery) -> Standing:
    """A player's points and the sanction in force. Without `game`, in their worst game."""
    read = partial(call.role.standing, player_id, query.game)
    return await call.ask_owner(call.role.player_partition(player_id), Standing, read)


async def list_sanctions(call: Call[Ledger], query: PlayerQuery) -> Sanctions:
    """A player's standing, with their sanctions and lifts."""

    async def read() -> Sanctions:
        standing = await call.role.standing(query.player_id, query.game)
        past = call.role.sanctions(query.player_id)
        of_game = [each for each in past if is_of_game(each.sanction.game, query.game)]
        return {"standing": standing, "sanctions": of_game}

    return await call.ask_owner(call.role.player_partition(query.player_id), Sanctions, read)


async def impose(call: Call[Ledger], body: SanctionRequest) -> Sanction:
    """Warn, mute or ban a player. The reply comes once it is stored, and it is then published."""
    if body.step != "ban" and (body.step == "mute") != (body.minutes is not None):
        raise UserError("minutes: a mute needs them, and a warning has none")
    now = now_ms()
    sanction = Sanction(
        kind="sanction",
        sanction_id=body.sanction_id or uuid.uuid4().hex,
        player_id=body.player_id,
        game=body.game,
        step=body.step,
        until=now + body.minutes * 60_000 if body.minutes else None,
        points=0,
        messages=[],
        moderator=call.moderator(body.moderator),
        note=body.note,
        decided_at=now,
        schema_version=SCHEMA_VERSION,
    )
    partition = call.role.player_partition(body.player_id)
    return await call.ask_owner(partition, Sanction, partial(call.role.impose, sanction))


async def lift(call: Call[Ledger], body: LiftRequest) -> Sanction:
    """Lift a sanction. Lifting it again changes nothing."""
    moderator = call.moderator(body.moderator)
    write = partial(call.role.lift, body.player_id, body.sanction_id, moderator, body.note)
    return await call.ask_owner(call.role.player_partition(body.player_id), Sanction, write)
