"""Routes that read and change the policy in force."""

from aiohttp import web
from typing_extensions import TypedDict

from stream_app.contract.errors import UserError
from stream_app.contract.policies import PublishedPolicy
from stream_app.contract.roles import Policies, UnavailableError
from stream_app.web.call import Call
from stream_app.web.guard import CALLER
from stream_app.web.inputs import ChangeQuery, PublishQuery, RollbackQuery
from stream_app.web.roles import Roles


class PolicyHistory(TypedDict):
    # Of the policy in force. It is 0 while none has been published.
    number: int
    toml: str
    # Newest first.
    published: list[PublishedPolicy]


async def read_policy(call: Call[Roles]) -> web.StreamResponse:
    """The policy in force, as TOML."""
    return web.Response(text=_policies(call).toml, content_type="application/toml")


async def history(call: Call[Roles]) -> PolicyHistory:
    """Every policy that was published, with who did it."""
    policies = _policies(call)
    return {"number": policies.number, "toml": policies.toml, "published": policies.history[::-1]}


async def publish(call: Call[Roles], query: PublishQuery, body: bytes) -> PublishedPolicy:
    """Check a policy in TOML, and put it in force on every worker."""
    try:
        toml = body.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError("The policy is not UTF-8 text. Save it as UTF-8.") from None
    # A failed `cat` would otherwise put the default policy in force.
    if not toml.strip():
        raise UserError('The policy is empty. For the default one, send extends = "default".')
    return await _policies(call).publish(toml, _changer(call, query), query.note, query.replaces)


async def roll_back(call: Call[Roles], query: RollbackQuery) -> PublishedPolicy:
    """Put an earlier policy in force again."""
    return await _policies(call).roll_back(query.to, _changer(call, query), query.note)


def _changer(call: Call[Roles], query: ChangeQuery) -> str:
    return call.request[CALLER].name or query.by or "unnamed"


def _policies(call: Call[Roles]) -> Policies:
    if call.role.policies is None:
        raise UnavailableError("This process does not serve the policy.")
    return call.role.policies
