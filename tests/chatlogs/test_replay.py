import pytest

from stream_app.chatlogs import replay
from stream_app.contract.events import Event

THEN, NOW = 1_600_000_000_000, 1_772_618_400_000


def log(*seconds):
    ids = {"message_id": "1", "match_id": "m", "player_id": "p"}
    return [Event(**ids, text="a\nb", sent_at=THEN + 1000 * second) for second in seconds]


@pytest.mark.parametrize(
    ("speed", "seconds"), [(None, [-60, 0, -50]), (1, [0, 60, 10]), (6, [-50, 10, -40])]
)
def test_a_moved_log_keeps_its_gaps_and_ends_with_its_replay(monkeypatch, speed, seconds):
    monkeypatch.setattr(replay, "now_ms", lambda: NOW)
    moved = replay.moved_to_now(log(0, 60, 10), speed)
    assert [(event.sent_at - NOW) / 1000 for event in moved] == seconds


def test_each_event_waits_until_it_is_due_and_earlier_ones_go_out_first(monkeypatch):
    class Clock:
        now = 100.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(replay, "time", clock := Clock())
    flushes = []
    events = replay.paced(log(0, 0, 10, 4, 30), 2, lambda: flushes.append(clock.now))
    assert [clock.now for _ in events] == [100, 100, 105, 105, 115]
    assert flushes == [100, 105]
