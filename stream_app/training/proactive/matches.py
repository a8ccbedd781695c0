"""Chat as whole matches, from a public corpus or a studio's log, and its split by match."""

import random
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from stream_app.chatlogs.chatlog import LogOptions
from stream_app.chatlogs.contexts import utterances
from stream_app.chatlogs.labelled import read_labelled
from stream_app.contract.errors import UserError
from stream_app.contract.events import Event, fingerprint, match_key
from stream_app.contract.utterances import Utterance
from stream_app.training.corpora import CORPORA, ChatLine, with_context
from stream_app.training.logs import refuse_bad_rows, whole_log
from stream_app.training.recipes import Run

T = TypeVar("T")


class Example(NamedTuple):
    utterance: Utterance
    toxic: bool


class Split(NamedTuple):
    train: list[Example]
    dev: list[Example]
    test: list[Example]


def labelled_matches(corpus: str, run: Run) -> list[list[Example]]:
    """The lines of --log, or else of a public corpus, that have a label."""
    if run.log:
        log = read_labelled(run.log, run.log_options or LogOptions())
        refuse_bad_rows(run.log, log.bad_rows)
        examples = [Example(example.utterance, example.toxic) for example in log.examples]
    else:
        lines = _corpus(corpus, run)
        examples = [Example(line, row.toxic) for line, row in lines if row.toxic is not None]
    return _by_match(examples, lambda example: example.utterance.event)


def unlabelled_matches(corpus: str | list[str], run: Run) -> list[list[Utterance]]:
    """Every line of --unlabelled, or else of --log, or else of public corpora."""
    if path := run.unlabelled or run.log:
        events = sorted((row.event for row in whole_log(path, run)), key=lambda e: e.sent_at)
        logs = [list(utterances(events))]
    else:
        names = [corpus] if isinstance(corpus, str) else corpus
        logs = [[line for line, _ in _corpus(name, run)] for name in names]
    return [match for lines in logs for match in _by_match(lines, lambda line: line.event)]


def split(matches: list[list[Example]], folds: int, seed: int) -> Split:
    """Deal matches into folds with about as many toxic lines each.

    Seeds 0 to `folds - 1` share one deal and each test another fold, so every match is tested
    once. The next `folds` seeds deal again.
    """
    dealt = random.Random(seed // folds).sample(matches, len(matches))
    dealt.sort(key=lambda match: -sum(example.toxic for example in match))
    hands: list[list[Example]] = [[] for _ in range(folds)]
    for index, match in enumerate(dealt):
        turn, seat = divmod(index, folds)
        # Back and forth, or the first fold would get the worst match of every turn.
        hands[-1 - seat if turn % 2 else seat] += match
    if any(len({example.toxic for example in hand}) < 2 for hand in hands):
        toxic = sum(any(example.toxic for example in match) for match in matches)
        clean = sum(not all(example.toxic for example in match) for match in matches)
        raise UserError(
            f"Each of the {folds} folds needs toxic and clean lines from matches of its own, but "
            f"{toxic} matches have a toxic line and {clean} a clean one. Label more matches."
        )
    test, dev, *train = hands[seed % folds :] + hands[: seed % folds]
    return Split([example for hand in train for example in hand], dev, test)


def after_own_toxic(examples: list[Example]) -> list[bool]:
    """For each line, whether its context holds a toxic line of the same sender."""
    toxic = {
        fingerprint(event.game, event.match_id, event.player_id, event.message_id)
        for (event, _), is_toxic in examples
        if is_toxic
    }
    return [
        any(
            fingerprint(event.game, event.match_id, line.player_id, line.message_id) in toxic
            for line in context
            if line.player_id == event.player_id
        )
        for (event, context), _ in examples
    ]


def _corpus(name: str, run: Run) -> Iterator[tuple[Utterance, ChatLine]]:
    if name not in CORPORA:
        raise UserError(f"corpus: {name!r} should be one of {', '.join(CORPORA)}")
    return with_context(CORPORA[name](run.corpora()))


def _by_match(lines: list[T], event_of: Callable[[T], Event]) -> list[list[T]]:
    matches: dict[str, list[T]] = {}
    for line in lines:
        event = event_of(line)
        matches.setdefault(match_key(event.game, event.match_id), []).append(line)
    return [matches[key] for key in sorted(matches)]
