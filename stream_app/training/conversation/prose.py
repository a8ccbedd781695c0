"""Public corpora that are not game chat: hate, abuse, identities, and Russian."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from stream_app.inference.conversation.encoding import Words, words_of
from stream_app.text.lexicon import NAME_CALLING, category_of
from stream_app.training.conversation.examples import (
    Example,
    guessed_categories,
    labelled,
    only,
)
from stream_app.training.corpora import read_rows

_SPAN_TYPES = {"Insult": "insult", "Identity based Attack": "hate", "Threat": "threat"}
_VIOLENCE = re.compile(
    r"\b(?:(?:to|will|should|must|gonna|ll) (?:\w+ )?(?:kill|shoot|stab|murder|hang|burn|die)"
    r"|be (?:killed|shot|hanged|hung|exterminated|executed|gassed|murdered|beaten))\b"
)
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


def dynahate(data: Path, name: str = "train_20000_rs1") -> Iterator[Example]:
    for row in read_rows(data, f"dynahate/{name}.csv", "text", "label"):
        if row["label"]:
            yield _hate_or_not(words_of(row["text"]), row["label"] == "1")


def hatemoji(data: Path) -> Iterator[Example]:
    for row in read_rows(data, "hatemoji/build_train.csv", "text", "type", "label_gold"):
        example = _hate_or_not(words_of(row["text"]), row["label_gold"] == "1")
        if row["type"] == "threateninglanguage":
            example.labels["threat"] = 1
        yield example


def identity_templates(data: Path) -> Iterator[Example]:
    name = "identity_templates/en_sentence_templates.csv"
    for row in read_rows(data, name, "template", "toxicity", "phrase"):
        attack = "insult" if row["template"] == "you_occupation" else "hate"
        labels = only(attack) if row["toxicity"] == "toxic" else only()
        yield labelled(words_of(row["phrase"]), labels)


def toxic_spans(data: Path) -> Iterator[Example]:
    """Sentences of news comments: those that two raters marked, and their unmarked neighbours."""
    rows = read_rows(data, "toxic_spans/annotations.csv", "annotation", "comment_id")
    comment_of = {row["annotation"]: row["comment_id"] for row in rows}
    spans = defaultdict(list)
    for row in read_rows(data, "toxic_spans/spans.csv", "annotation", "type", "start", "end"):
        spans[comment_of.get(row["annotation"])].append(row)
    for row in read_rows(data, "toxic_spans/comments.csv", "comment_id", "comment_text"):
        marks = spans[row["comment_id"]]
        for sentence in _SENTENCE.finditer(row["comment_text"]) if marks else ():
            inside = {
                (mark["annotation"], _SPAN_TYPES.get(mark["type"]))
                for mark in marks
                if int(mark["start"]) < sentence.end() and int(mark["end"]) > sentence.start()
            }
            votes = Counter(category for _, category in inside)
            agreed = [category for category, count in votes.items() if category and count > 1]
            words = words_of(sentence[0])
            if agreed:
                # News readers call ideas stupid, which is no insult to a player.
                sure = "insult" not in agreed or "you" in words
                labels = (
                    {**dict.fromkeys(agreed, 1.0), "toxicity": 1} if sure else {"toxicity": 1.0}
                )
                yield labelled(words, {"self_harm": 0, "sexual": 0, "taunt": 0, **labels})
            elif not inside and _plain(words):
                yield labelled(words, only())


def convabuse(data: Path) -> Iterator[Example]:
    abuse = ("is_abuse.-1", "is_abuse.-2", "is_abuse.-3")
    ratings = defaultdict(list)
    name = "convabuse/ConvAbuseEMNLPfull.csv"
    for row in read_rows(data, name, "user", "type.sex_harassment", *abuse):
        ratings[row["user"]].append(row)
    for text, rows in ratings.items():
        words = words_of(text)
        abusive = sum(row[key] == "1" for row in rows for key in abuse) / len(rows)
        sexual = sum(row["type.sex_harassment"] == "1" for row in rows) / len(rows)
        if not abusive:
            yield labelled(words, guessed_categories(words, toxic=False) | {"toxicity": 0})
        elif abusive > 0.5:
            labels = guessed_categories(words, toxic=True)
            yield labelled(words, labels | {"sexual": sexual, "toxicity": 1})


def russian(data: Path) -> Iterator[Example]:
    columns = ("toxic_comment", "neutral_comment1")
    rows = read_rows(data, "russian/detox_train.tsv", *columns, delimiter="\t")
    texts = [(row[column], column == "toxic_comment") for row in rows for column in columns]
    name = "russian/russian_distorted_toxicity.tsv"
    rows = read_rows(data, name, "comments", "toxicity", delimiter="\t")
    for text, toxic in texts + [(row["comments"], row["toxicity"] == "1") for row in rows]:
        words = words_of(text)
        yield labelled(words, guessed_categories(words, toxic=toxic) | {"toxicity": float(toxic)})


def innocent_words(data: Path) -> Iterator[Example]:
    """Words and phrases that merely contain an offensive one."""
    for text in _listed(data, "lexicons/rustrict_false_positives.txt"):
        if _plain(words := words_of(text)):
            yield labelled(words, only())


def offensive_words(data: Path) -> Iterator[Example]:
    name = "lexicons/surge_profanity_en.csv"
    for row in read_rows(data, name, "text", "category_1", "severity_rating"):
        if float(row["severity_rating"]) >= 2:
            slur = row["category_1"] == "racial / ethnic slurs"
            yield Example(
                words_of(row["text"]), only("hate") if slur else {"toxicity": 1, "profanity": 1}
            )


PROSE: dict[str, Callable[[Path], Iterator[Example]]] = {
    corpus.__name__: corpus
    for corpus in (
        dynahate,
        hatemoji,
        identity_templates,
        toxic_spans,
        convabuse,
        russian,
        innocent_words,
        offensive_words,
    )
}


def _hate_or_not(words: Words, hateful: bool) -> Example:
    """In these corpora a line that is not hateful may still be an insult."""
    if hateful:
        threat = {"threat": 1} if _VIOLENCE.search(" ".join(words)) else {}
        return labelled(words, {"hate": 1, "toxicity": 1, "self_harm": 0, "taunt": 0, **threat})
    labels = only() if _plain(words) else {"hate": 0.0, "self_harm": 0, "taunt": 0}
    return labelled(words, labels)


def _plain(words: Words) -> bool:
    return NAME_CALLING.isdisjoint(words) and not any(map(category_of, words))


def _listed(data: Path, name: str) -> list[str]:
    """A list has no header, so its first entry is the name of its only column."""
    return [entry for row in read_rows(data, name, delimiter="\t") for entry in row.values()]
