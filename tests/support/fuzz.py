"""Fuzzing the parsers that we wrote, with atheris.

    pip install atheris
    python -m tests.support.fuzz TARGET FOLDER -max_total_time=600

FOLDER keeps the inputs that were found. Each target takes a text, and may refuse it only with a
`UserError`. `tests/text/test_fuzz.py` runs them all briefly, with a seed.
"""

import sys
from contextlib import suppress
from pathlib import Path

if __name__ == "__main__":
    import atheris

    # Before the imports below, so that their branches guide the search.
    atheris.instrument_imports(include=["stream_app"]).__enter__()

import msgspec

from stream_app.chatlogs.columns import getters, parse_column
from stream_app.chatlogs.times import TimeReader
from stream_app.contract.errors import UserError
from stream_app.contract.events import EVENT_FIELDS, parse_event
from stream_app.contract.scores import Score
from stream_app.kafka.dead_letters import Source, dead_letter, possible_senders
from stream_app.kafka.parcels import pack, unpack
from stream_app.moderation.policies import parse_policy
from stream_app.text.innocent import innocent_spans
from stream_app.text.links import is_imitation, links_in
from stream_app.text.markup import EMPHASIS, MARKUP, without_emphasis, without_markup
from stream_app.text.names import name_as_words
from stream_app.text.normalising import normalise, split, words
from stream_app.text.patterns import Patterns
from stream_app.text.personal.finding import personal_spans
from stream_app.text.terms import Terms, term_of

POLICIES = Path(__file__).parents[2] / "stream_app/moderation/policies"
TERMS = Terms(map(term_of, ["noob", "bad word", "🖕", "нуб"]))


def assert_within(spans, text):
    assert all(0 <= start < end <= len(text) for start, end in spans), spans


def events(text):
    record = text.encode(errors="surrogateescape")
    try:
        event = parse_event(record)
    except UserError as error:
        source = Source("chat", 0, 0, None, record)
        msgspec.json.encode(sorted(possible_senders(source)))
        dead_letter(source, str(error))
    else:
        assert unpack(pack(0, events=[event])).events == [event]


def markup(text):
    lower = text.lower()
    for pattern, rewrite in ((MARKUP, without_markup), (EMPHASIS, without_emphasis)):
        for found in pattern.finditer(lower):
            # Each character keeps its place, so that masks land on what the player typed.
            assert len(rewrite(found)) == len(found[0]), found[0]


def disguises(text):
    line = words(text)
    assert [word.text for word in line] == split(normalise(text))
    assert_within([word[1:] for word in line], text)
    assert_within(TERMS.find(text) + list(innocent_spans(text)), text)
    name_as_words(text)


def patterns(text):
    """A studio's own before the first line break, and ours for links and personal data."""
    pattern, _, line = text.partition("\n")
    try:
        own = Patterns([pattern, "plain"])
    except ValueError:
        pass
    else:
        assert_within(own.find(line), line)
    assert_within(personal_spans(text), text)
    for link in links_in(text):
        assert_within([link[:2]], text)
        is_imitation(link.host)


def policy(text):
    with suppress(UserError):
        parsed = parse_policy(text, "fuzzed")
        for game in (None, *parsed.games):
            rules, ladder = parsed.rules(game, "team"), parsed.ladder(game)
            rules.set_off_by(Score(0.9, dict.fromkeys(rules.categories, 0.6)))
            rules.denied_terms("you noob", "en")
            ladder.next_step(ladder.points(["threat"], 10**9) + ladder.points([], 0), 0, 1)
            msgspec.json.encode(parsed.in_force(game, None))


def columns(text):
    option, *cells = text.split("\n")
    names = ["match", "user", "text", "slot", "nested"]
    values = [*[*cells, "", "", "", ""][:4], {"a": {"b": 1}}]
    with suppress(UserError):
        for get in getters(names, [parse_column(option)], EVENT_FIELDS).values():
            get(values, 1)


def times(text):
    reader = TimeReader()
    for line in text.split("\n"):
        with suppress(UserError):
            assert type(reader.read(line, decimal_comma=len(text) % 2 == 0)) is int


SEEDS = {
    events: [
        '{"message_id": 1, "match_id": "m", "player_id": "p", "text": "hi \\ud83d\\ude42", '
        '"sent_at": "2026-03-04T18:00:00.5+01:00", "team": "", "metadata": {"a": [1.5, null]}}',
        '{"message_id": "1", "match_id": 2, "player_id": 3, "text": "", "sent_at": 1772647200.5}',
    ],
    markup: ["<color=#ff0000>i</color>[b]diot[/b] **x** §c&4a ^1|cff00ff00|Hitem:1|h[x]|h~r~{red}"],
    disguises: [
        "u r a n.o.o.b 1d10t f**k \u202etoidi ʇoıpı 🇳🇴 nöööb ид иот a\u200bb ｎ🖕🏽 b@d w0rd"
    ],
    patterns: [
        "(?i)g[o0]ld\\s+\\d{1,3}|^x$\ngold 12 call +44 20 7946 0958 or five five five 0199",
        "a\nme at mail dot com, 12 Elm Street, dlscord-gift.com/x pw: DE89370400440532013000",
    ],
    policy: [
        *(file.read_text() for file in sorted(POLICIES.glob("*.toml"))),
        '[games.a]\nextends = "children"\n[games.a.channels.team.terms]\npatterns = ["x+"]\n'
        'deny = ["a b"]\n[links]\ndeny = ["*"]\n[games.a.standing]\nhalf_life_days = 1.5',
    ],
    columns: [
        "player_id={match}:{slot}\n1\n2",
        "team=slot[0..4=a,*=b]\n\n\n\n3,5",
        "game=nested.a.b",
    ],
    times: [
        "2026-03-04T18:00:00Z\n13/04/26 6:00 PM GMT+1\n-1:05.5\n1.772647200e9\n45000d\n1 772,5"
    ],
}
TARGETS = {target.__name__: target for target in SEEDS}

if __name__ == "__main__":
    target, folder = TARGETS[sys.argv.pop(1)], Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (folder / f"seed-{number}").write_text(seed)
    errors = "surrogateescape" if target is events else "ignore"
    atheris.Setup(sys.argv, lambda data: target(data.decode(errors=errors)))
    atheris.Fuzz()
