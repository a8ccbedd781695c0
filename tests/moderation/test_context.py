from stream_app.contract.events import Event
from stream_app.moderation.context import CONTEXT_LINES, HORIZON_MS, KEPT_LINES, place_in_context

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
