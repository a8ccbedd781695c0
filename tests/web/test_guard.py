import asyncio
import logging

import pytest

from stream_app.contract.errors import UserError
from stream_app.web.roles import Roles
from stream_app.web.routes import ROUTES
from stream_app.web.server import serving
from stream_app.web.settings import WebSettings
from tests.support.memory_worker import history, memory_pair

TOKENS = {
    scope: [f"{scope}-0123456789abcdef"]
    for scope in ("moderate", "read", "correct", "erase", "policy")
}
KIM = "kim-0123456789abcdef"
READERS, DECIDERS = {"read", "correct", "kim"}, {"correct", "kim"}
# Spelled out, so that a change of a route's scope has to be made twice.
ALLOWED = {
    ("POST", "/v1/moderate"): {"moderate"},
    ("POST", "/v1/names"): {"moderate"},
    ("POST", "/v1/trials"): READERS,
    ("GET", "/v1/verdicts"): READERS,
    ("GET", "/v1/propensity"): READERS,
    ("GET", "/v1/propensity/summary"): READERS,
    ("GET", "/v1/propensity/trend"): READERS,
    ("GET", "/v1/players/{player_id}/propensity"): READERS,
    ("POST", "/v1/reports"): {"moderate"},
    ("GET", "/v1/me"): READERS,
    ("POST", "/v1/moderate/batch"): {"moderate"},
    ("POST", "/v1/moderations"): {"moderate"},
    ("POST", "/v1alpha1/comments:analyze"): {"moderate"},
    ("GET", "/v1/rules"): READERS | {"policy"},
    ("GET", "/v1/policy"): READERS | {"policy"},
    ("GET", "/v1/policy/history"): READERS | {"policy"},
    ("PUT", "/v1/policy"): {"policy"},
    ("POST", "/v1/policy/rollback"): {"policy"},
    ("GET", "/v1/overview"): READERS,
    ("GET", "/v1/sanctions"): READERS,
    ("GET", "/v1/propensity/daily"): READERS,
    ("GET", "/v1/players/{player_id}/standing"): READERS,
    ("GET", "/v1/players/{player_id}/data"): READERS,
    ("GET", "/v1/players/{player_id}/data/cases"): READERS,
    ("GET", "/v1/players/{player_id}/data/contexts"): READERS,
    ("POST", "/v1/corrections"): DECIDERS,
    ("POST", "/v1/sanctions"): DECIDERS,
    ("POST", "/v1/lifts"): DECIDERS,
    ("DELETE", "/v1/players/{player_id}"): {"correct", "erase"},
    ("GET", "/v1/players/{player_id}/erasure"): {"correct", "erase"},
}


async def status(pair, method, path, headers):
    async with pair.request(method, path.format(player_id="a"), headers=headers) as response:
        return response.status


@pytest.mark.parametrize(
    "address",
    [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, {"advertised_url": "worker.test:6066"}],
)
def test_beyond_loopback_a_worker_needs_tokens(address):
    with pytest.raises(UserError, match="needs tokens"):
        WebSettings(**address, tokens={"read": []})
    assert "0123" not in repr(WebSettings(**address, tokens=TOKENS))


@pytest.mark.parametrize("token", ["", "secret", "a secret with spaces in it"])
def test_a_weak_token_is_refused(token):
    with pytest.raises(UserError, match="16 or more"):
        WebSettings(tokens={"read": [token]})


async def test_a_busy_port_is_named(pair):
    with pytest.raises(UserError, match="another --port"):
        async with serving(Roles({}), WebSettings(port=int(pair.url.rpartition(":")[2]))):
            pass


async def test_each_token_opens_its_own_routes_alone():
    assert {(r.method, r.path) for r in ROUTES if r.path.startswith("/v1")} == set(ALLOWED)
    async with memory_pair(TOKENS, [f"Kim:{KIM}"]) as pair:
        for (method, path), scopes in ALLOWED.items():
            for header in ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer é"}):
                assert await status(pair, method, path, header) == 401
            for scope, (token,) in (TOKENS | {"kim": [KIM]}).items():
                got = await status(pair, method, path, {"Authorization": f"Bearer {token}"})
                assert got != 401 and (got != 403) == (scope in scopes), (path, scope)
        for path in ("/", "/healthz", "/readyz", "/metrics"):
            assert await status(pair, "GET", path, {"Host": "worker.test"}) == 200


async def test_a_moderator_s_own_token_names_them_whatever_they_claim():
    async with memory_pair(moderators=[f"Kim:{KIM}"]) as pair:
        pair.records += history("a", 1, 1)
        body = {"player_id": "a", "match_id": "match", "message_id": 0, "toxic": False}
        for claim in ({}, {"moderator": "Lee"}):
            asked = {"json": body | claim, "headers": {"Authorization": f"Bearer {KIM}"}}
            assert (await pair.ask("POST", "/v1/corrections", **asked))[1]["moderator"] == "Kim"


@pytest.mark.parametrize(
    "moderators", [[KIM], [f":{KIM}"], ["Kim:short"], [f"A:{KIM}", f"B:{KIM}"]]
)
def test_a_moderator_s_token_needs_a_name_of_its_own(moderators):
    with pytest.raises(UserError, match="oderator"):
        WebSettings(moderators=moderators)


async def test_commands_send_their_token():
    async with memory_pair(TOKENS) as pair:
        pair.records += history("a", 1, 2)
        assert "MATCHWARDEN_TOKEN" in (await pair.run("propensity", "a")).stderr
        reader = {"MATCHWARDEN_TOKEN": TOKENS["read"][0]}
        assert "50.0%" in (await pair.run("propensity", "a", env=reader)).stdout
        refused = await pair.run("erase", "a", env=reader)
        assert refused.exit_code == 1 and "needs an erase token" in refused.stderr


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test:6066", "Sec-Fetch-Site": "same-origin"},
        {"Host": "localhost.rebound.test"},
        {"Origin": "https://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
async def test_other_origins_are_refused(pair, headers):
    for method, path in ALLOWED:
        assert await status(pair, method, path, headers) == 403
    assert pair.records == []


async def test_its_own_origin_is_served_under_any_loopback_name(pair):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:6066"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert await status(pair, "GET", "/v1/propensity", headers) == 200


async def test_a_malformed_request_is_not_quoted_in_the_log(pair, caplog):
    caplog.set_level(logging.DEBUG)
    reader, writer = await asyncio.open_connection(*pair.url[7:].split(":"))
    writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer SECRET\x01\r\n\r\n")
    assert b" 400 " in await reader.readline()
    writer.close()
    assert "SECRET" not in caplog.text
