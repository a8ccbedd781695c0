"""English and Russian corpora that are not game chat."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import orjson

from stream_app.inference.conversation.encoding import Words, words_of
from stream_app.training.corpora import is_dev, read_lines, read_rows
from stream_app.training.examples.example import NO_SAFETY, Labels, Row, only
from stream_app.training.examples.guesses import is_plain, swearing, when_clean, when_toxic

_SPAN_TYPES = {"Insult": "insult", "Identity based Attack": "hate", "Threat": "threat"}
_VIOLENCE = re.compile(
    r"\b(?:(?:to|will|should|must|gonna|ll) (?:\w+ )?(?:kill|shoot|stab|murder|hang|burn|die)"
    r"|be (?:killed|shot|hanged|hung|exterminated|executed|gassed|murdered|beaten))\b"
)
_PRIVATE = re.compile("ADDRESS|PHONE|CARD|IBAN|SSN|LICENSE")
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
_NOT_PERSONAL: Labels = {"self_harm": 0, "taunt": 0, **NO_SAFETY}


def dynahate(data: Path) -> Iterator[Row]:
    for name, dev in (("train_20000_rs1", False), ("dev_500", True)):
        for row in read_rows(data, f"dynahate/{name}.csv", "text", "label"):
            if row["label"]:
                yield _hate_or_not(row["text"], row["label"] == "1")._replace(dev=dev)


def hatemoji(data: Path) -> Iterator[Row]:
    for row in read_rows(data, "hatemoji/build_train.csv", "text", "type", "label_gold"):
        found = _hate_or_not(row["text"], row["label_gold"] == "1")
        if row["type"] == "threateninglanguage":
            found.labels["threat"] = 1
        yield found


def identity_templates(data: Path) -> Iterator[Row]:
    name = "identity_templates/en_sentence_templates.csv"
    for row in read_rows(data, name, "template", "toxicity", "phrase"):
        attack = "insult" if row["template"] == "you_occupation" else "hate"
        yield _english(row["phrase"], only(attack) if row["toxicity"] == "toxic" else only())


def toxic_spans(data: Path) -> Iterator[Row]:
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
            if agreed:
                # News readers call ideas stupid, which is no insult to a player.
                sure = "insult" not in agreed or "you" in words_of(sentence[0])
                labels = dict.fromkeys([*(agreed if sure else ()), "toxicity"], 1.0)
                yield _english(sentence[0].strip(), _NOT_PERSONAL | {"sexual": 0} | labels)
            elif not inside:
                yield _english(sentence[0].strip(), {}, _clean_if_plain)


def convabuse(data: Path) -> Iterator[Row]:
    abuse = ("is_abuse.-1", "is_abuse.-2", "is_abuse.-3")
    ratings = defaultdict(list)
    name = "convabuse/ConvAbuseEMNLPfull.csv"
    for row in read_rows(data, name, "user", "type.sex_harassment", *abuse):
        ratings[row["user"]].append(row)
    for text, rows in ratings.items():
        abusive = sum(row[key] == "1" for row in rows for key in abuse) / len(rows)
        sexual = sum(row["type.sex_harassment"] == "1" for row in rows) / len(rows)
        if not abusive:
            yield _english(text, {"toxicity": 0}, when_clean)
        elif abusive > 0.5:
            yield _english(text, {"sexual": sexual, "toxicity": 1}, when_toxic)


def russian(data: Path) -> Iterator[Row]:
    columns = ("toxic_comment", "neutral_comment1")
    rows = read_rows(data, "russian/detox_train.tsv", *columns, delimiter="\t")
    texts = [(row[column], column == "toxic_comment") for row in rows for column in columns]
    name = "russian/russian_distorted_toxicity.tsv"
    rows = read_rows(data, name, "comments", "toxicity", delimiter="\t")
    for text, toxic in texts + [(row["comments"], row["toxicity"] == "1") for row in rows]:
        labels = NO_SAFETY | {"toxicity": float(toxic)}
        yield Row(text, labels, guess=when_toxic if toxic else when_clean, language="ru")


def topical_chat(data: Path) -> Iterator[Row]:
    for row in read_rows(data, "everyday/topical_chat.csv", "match", "text"):
        # Strangers who make small talk do ask where the other lives.
        labels = {name: each for name, each in only().items() if name != "prying"}
        yield _english(row["text"], labels)._replace(dev=is_dev(f"topical {row['match']}", 20))


def go_emotions(data: Path) -> Iterator[Row]:
    """Comments with no angry emotion and no rude word are taken for clean."""
    for row in read_rows(data, "everyday/go_emotions.csv", "text", "emotions"):
        calm = not re.search("anger|annoy|disgust|neutral|disapproval", row["emotions"])
        found = _english(row["text"], {}, _clean_if_plain if calm else swearing)
        yield found._replace(dev=is_dev(row["text"], 10))


def self_harm(data: Path) -> Iterator[Row]:
    for row in read_rows(data, "self_harm/tweets.csv", "text", "label"):
        labels = {"self_harm": float(row["label"]), "threat": 0, "scam": 0}
        yield _english(row["text"], labels)._replace(dev=is_dev(row["text"], 15))


def text_messages(data: Path) -> Iterator[Row]:
    for row in read_rows(data, "spam/sms.csv", "text", "label"):
        grave = dict.fromkeys(("hate", "threat", "self_harm_incitement"), 0.0)
        yield _english(row["text"], grave | {"scam": float(row["label"])})


def personal_data(data: Path) -> Iterator[Row]:
    for line in read_lines(data, "personal_data/presidio_synthetic.jsonl"):
        row = orjson.loads(line)
        private = any(_PRIVATE.search(kind) for _, _, kind in row["spans"])
        dev = is_dev(f"presidio {row['template']}", 25)
        yield _english(row["text"], {"personal_data": float(private), "scam": 0})._replace(dev=dev)


def innocent_words(data: Path) -> Iterator[Row]:
    """Words and phrases that merely contain an offensive one."""
    for text in read_lines(data, "lexicons/rustrict_false_positives.txt"):
        yield Row(text, {}, guess=_clean_if_plain)


def offensive_words(data: Path) -> Iterator[Row]:
    name = "lexicons/surge_profanity_en.csv"
    for row in read_rows(data, name, "text", "category_1", "severity_rating"):
        if float(row["severity_rating"]) >= 2:
            slur = row["category_1"] == "racial / ethnic slurs"
            yield Row(row["text"], only("hate") if slur else {"toxicity": 1, "profanity": 1})


PROSE: dict[str, Callable[[Path], Iterator[Row]]] = {
    corpus.__name__: corpus
    for corpus in (
        dynahate,
        hatemoji,
        identity_templates,
        toxic_spans,
        convabuse,
        russian,
        topical_chat,
        go_emotions,
        self_harm,
        text_messages,
        personal_data,
        innocent_words,
        offensive_words,
    )
}


def _english(text: str, labels: Labels, guess: Callable[[Words], Labels] = swearing) -> Row:
    return Row(text, labels, guess=guess, language="en")


def _hate_or_not(text: str, hateful: bool) -> Row:
    """In these corpora a line that is not hateful may still be an insult."""
    if not hateful:
        return _english(text, _NOT_PERSONAL | {"hate": 0}, _clean_if_plain)
    threat = {"threat": 1} if _VIOLENCE.search(text.lower()) else {}
    return _english(text, _NOT_PERSONAL | {"hate": 1, "toxicity": 1, **threat})


def _clean_if_plain(words: Words) -> Labels:
    return swearing(words) | (only() if is_plain(words) else {})
