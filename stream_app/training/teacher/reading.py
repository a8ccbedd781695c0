"""Which earlier lines the encoder is shown with each line."""

import random
from collections import defaultdict
from collections.abc import Sequence

from stream_app.inference.conversation.encoding import OTHER, Turn, Words
from stream_app.inference.conversation.layout import ABUSE
from stream_app.training.examples.example import Example, Labels, categories_of

_HEAVIEST = 3
# Replies are few, and nothing else teaches when an earlier line matters.
_REPLY_WEIGHT = 3
# For each reply, how many unrelated lines are put after a line that was answered.
_UNRELATED = 3


def as_read(examples: Sequence[Example], context: float, rng: random.Random) -> list[Example]:
    """The share `context` of lines keep their earlier ones. Repeats get their mean labels."""
    replies = [each for each in examples if each.in_context]
    openings = [each.before[-1][1] for each in replies if each.before]
    read = [each._replace(labels=each.in_context or {}, weight=_REPLY_WEIGHT) for each in replies]
    unrelated = _UNRELATED * len(openings) / max(1, len(examples))
    for each in examples:
        if rng.random() < unrelated and not any(map(each.labels.get, ABUSE)):
            # After sad news, most lines are still about something else.
            last = (OTHER, rng.choice(openings))
            each = each._replace(before=(last,), labels=categories_of(each.labels))
        elif each.in_context or rng.random() > context:
            each = each._replace(before=())
        read.append(each)
    alike: dict[tuple[Words, tuple[Turn, ...]], list[Example]] = defaultdict(list)
    for each in read:
        alike[each.words, each.before].append(each)
    return [
        Example(words, _mean(same), min(_HEAVIEST, sum(e.weight for e in same) ** 0.7), before)
        for (words, before), same in alike.items()
    ]


def anonymous(example: Example) -> Example:
    """With nothing to tell who sent each earlier line."""
    return example._replace(before=tuple((OTHER, words) for _, words in example.before))


def _mean(examples: list[Example]) -> Labels:
    if len(examples) == 1:
        return examples[0].labels
    labels = defaultdict(list)
    for each in examples:
        for head, label in each.labels.items():
            labels[head].append(label)
    return {head: sum(each) / len(each) for head, each in labels.items()}
