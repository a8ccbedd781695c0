from dataclasses import replace

from stream_app.chatlogs.contexts import utterances
from stream_app.contract.events import Event
from stream_app.moderation.context import (
    CONTEXT_LINES,
    HORIZON_MS,
    KEPT_LINES,
    OWN_LINES,
    place_in_context,
)
from stream_app.moderation.policies import load_policy
from stream_app.moderation.spam import spam_score

NOW = 1_767_225_600_000


def event(message_id, player_id="me", sent_at=NOW, **fields):
    ids = {"message_id": str(message_id), "match_id": "m", "player_id": player_id}
    return Event(**ids, text="hi", sent_at=sent_at, **fields)


def context(earlier, judged, **how):
    lines = []
    for line in earlier:
        place_in_context(line, lines)
    return [line.message_id for line in place_in_context(judged, lines, **how).context]


def test_a_sender_has_as_context_what_they_could_read():
    earlier = [
        event("no channel", "foe", team="b"),
        event("all", "foe", team="b", channel="all"),
        event("our team", "mate", team="a", channel="team"),
        event("their team", "foe", team="b", channel="team"),
        event("no team", "stranger", channel="team"),
        event("whisper", "mate", team="a", channel="whisper"),
        event("my whisper", channel="whisper"),
    ]
    assert context(earlier, event(1, team="a")) == ["no channel", "all", "our team", "my whisper"]
    assert context(earlier, event(1)) == ["no channel", "all", "my whisper"]


def test_lines_stamped_later_or_long_ago_are_no_context():
    stamps = {"old": NOW - HORIZON_MS - 1, "same": NOW, "later": NOW + 1, "recent": NOW - 5}
    earlier = [event(name, sent_at=at) for name, at in stamps.items()]
    assert context(earlier, event(1)) == ["same", "recent"]


def test_a_lobby_keeps_a_bounded_number_of_lines():
    lines = []
    for number in range(200):
        utterance = place_in_context(event(number), lines)
    assert len(lines) == KEPT_LINES
    assert [int(line.message_id) for line in utterance.context] == [
        *range(199 - CONTEXT_LINES, 199)
    ]


def test_a_repeat_reads_only_what_came_before_it_and_extends_nothing():
    lines = []
    for number in range(3):
        place_in_context(event(number), lines)
    repeat = place_in_context(event(1, sent_at=NOW + 9), lines, repeat=True)
    assert [line.message_id for line in repeat.context] == ["0"]
    assert not place_in_context(event("forgotten"), lines, repeat=True).context
    assert len(lines) == 3


def test_a_whisper_is_context_for_its_two_players_alone():
    whisper = [event("psst", "ann", team="a", channel="all", recipient_id="bob")]
    seen = [context(whisper, event(1, name, team="a")) for name in ("ann", "bob", "cat")]
    assert seen == [["psst"], ["psst"], []]


def test_a_policy_says_who_sees_a_channel(tmp_path):
    (tmp_path / "p.toml").write_text(
        'channels.guild.seen_by = "team"\nchannels.lobby.seen_by = "everyone"\n'
        'games.go.channels.lobby.seen_by = "sender"'
    )
    policy = load_policy(str(tmp_path / "p.toml"))

    def seen(game):
        lines = [("guild", "a"), ("guild", "b"), ("lobby", "b")]
        earlier = [event(f"{c} {t}", "ann", channel=c, team=t, game=game) for c, t in lines]
        *_, last = utterances([*earlier, event(1, team="a", game=game)], policy)
        return [line.message_id for line in last.context]

    assert seen(None) == ["guild a", "lobby b"]
    assert seen("go") == ["guild a"]


def test_a_busy_lobby_keeps_a_senders_last_lines():
    events = [event(n, "me" if n % 100 == 0 else f"p{n}") for n in range(1501)]
    *_, last = utterances(events)
    own = [int(line.message_id) for line in last.context if line.player_id == "me"]
    assert own == list(range(1500 - 100 * OWN_LINES, 1500, 100))
    assert len(last.context) == CONTEXT_LINES + OWN_LINES


def test_a_flood_is_told_by_sent_at():
    def score(gap_ms):
        events = [
            replace(event(n, sent_at=NOW + n * gap_ms), text=chr(97 + n) * 3) for n in range(9)
        ]
        return spam_score(list(utterances(events))[-1])

    assert score(500) == 0.5 > score(2000) > score(0)
