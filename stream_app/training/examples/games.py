"""Chat from games and from Twitch, each line with the lines before it."""

from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from stream_app.inference.conversation.encoding import OTHER, SELF, Words
from stream_app.inference.conversation.layout import GAMES
from stream_app.training.corpora import CORPORA, ChatLine, is_dev, read_rows
from stream_app.training.examples.example import NO_SAFETY, Labels, Row, like
from stream_app.training.examples.guesses import when_clean, when_toxic

# Taunts and mere swearing, which these corpora call toxic and the others do not.
_DISPUTED = {("conda", "I"), ("gametox", "2"), ("dota_fesalbon", "1")}
_ORDINARY: Labels = {"piece": 0, "opening": 0}
_ELSEWHERE = _ORDINARY | like("other")


class _Histories:
    """The last lines of each match."""

    def __init__(self) -> None:
        self._lines: dict[str, deque[tuple[str, str]]] = defaultdict(lambda: deque(maxlen=3))

    def before(self, match: str, player: str, text: str) -> tuple[tuple[int, str], ...]:
        lines = self._lines[match]
        earlier = tuple((SELF if sender == player else OTHER, said) for sender, said in lines)
        lines.append((player, text))
        return earlier


def game(name: str, data: Path) -> Iterator[Row]:
    histories = _Histories()
    for line in CORPORA[name](data):
        event = line.event
        before = histories.before(event.match_id, event.player_id, event.text)
        if line.toxic is not None:
            guess = when_toxic if line.toxic else when_clean
            if name == "lol" and not line.toxic:
                guess = _when_clean_in_lol
            yield Row(event.text, _labels(name, line), line.dev, guess, before)
        elif name == "dota_unlabelled":
            yield Row(event.text, _ELSEWHERE, line.dev, None, before)


def dota_bates(data: Path) -> Iterator[Row]:
    """Its labeller calls "ez" and "report" toxic, as CONDA's do."""
    for row in read_rows(data, "dota_more/bates.csv", "match", "text", "label"):
        toxic = row["label"] == "OFF"
        labels = NO_SAFETY | _ORDINARY | {"conda": float(toxic)}
        labels |= {} if toxic else {"toxicity": 0}
        dev = is_dev(f"bates {row['match']}", 10)
        yield Row(row["text"], labels, dev, when_toxic if toxic else when_clean)


def twitch(data: Path) -> Iterator[Row]:
    """Whole channels are held out."""
    histories = _Histories()
    for row in read_rows(data, "twitch/chat.csv.xz", "channel", "user", "sanction", "text"):
        if not row["sanction"]:
            before = histories.before(row["channel"], row["user"], row["text"])
            dev = is_dev(f"twitch {row['channel']}", 15)
            yield Row(row["text"], _ELSEWHERE, dev, None, before, "en")


def twitch_moderated(data: Path) -> Iterator[Row]:
    for row in read_rows(data, "twitch/moderated.csv", "channel", "text"):
        yield Row(row["text"], _ELSEWHERE, is_dev(f"twitch {row['channel']}", 15))


def _labels(name: str, line: ChatLine) -> Labels:
    labels = NO_SAFETY | _ORDINARY | like(name if name in GAMES else "other")
    if name in GAMES:
        labels[name] = float(bool(line.toxic))
    if (name, line.label) not in _DISPUTED:
        labels["toxicity"] = float(bool(line.toxic))
    return labels


def _when_clean_in_lol(words: Words) -> Labels:
    """There "ez" is short for a champion."""
    return when_clean(words) | ({"taunt": 0} if "ez" in words and len(words) > 2 else {})
