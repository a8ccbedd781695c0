import random

from stream_app.chatlogs.contexts import contexts, utterances
from stream_app.contract.events import Event


def event(message_id, match_id="m", sent_at=0, **fields):
    return Event(
        message_id=str(message_id),
        match_id=match_id,
        player_id="p",
        text=f"line {message_id}",
        sent_at=1_772_618_400_000 + sent_at,
        **fields,
    )


def test_a_repeat_extends_no_context_and_a_match_belongs_to_its_game():
    events = [event(1), event(2), event(2, sent_at=9), event(3, sent_at=9), event(2, game="other")]
    seen = [[line.message_id for line in context] for _, context in utterances(events)]
    assert seen == [[], ["1"], ["1"], ["1", "2"], []]


def test_what_waits_on_disk_changes_nothing():
    rng = random.Random(7)
    events = [event(rng.randrange(90), rng.randrange(20), sent_at=n) for n in range(3000)]
    with contexts(in_memory=5) as next_utterance:
        assert list(map(next_utterance, events)) == list(utterances(events))
