"""Judging the names of players and guilds. Nothing is stored or counted."""

from collections.abc import Sequence

from stream_app.contract.errors import UserError
from stream_app.contract.events import MAX_NAME, Event
from stream_app.contract.scores import WordScorer
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import NameVerdict
from stream_app.inference.conversation.layout import SEVERE
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.safety import signs_of
from stream_app.policy.masks import starred
from stream_app.policy.rules import Rules
from stream_app.text.names import name_as_words, plain_categories, poses_as_staff

_UNFIT = 0.6
_KINDS = ("threat", "self_harm_incitement", "hate", "sexual", "profanity", "insult")


def check_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME:
        raise UserError(f"A name should be text of 1 to {MAX_NAME} characters, not only spaces.")


def judge_names(moderator: Moderator, names: Sequence[str], game: str | None) -> list[NameVerdict]:
    """Under the game's rules for the channel `all`."""
    for name in names:
        check_name(name)
    rules, scorer = moderator.policy.rules(game, None), moderator.scorer
    read = [_without_allowed(name_as_words(name), rules) for name in names]
    scores = scorer.score([_said(text) for text in read]) if names else []
    unfit = scorer.unfit(read) if isinstance(scorer, WordScorer) else None
    verdicts = []
    for at, (name, text, score) in enumerate(zip(names, read, scores, strict=True)):
        categories = {kind: score.categories.get(kind, 0.0) for kind in _KINDS}
        if unfit is not None:
            # "NoobSlayer" insults nobody, so only what would be severe in chat is unfit by itself.
            kind = max(_KINDS, key=categories.__getitem__)
            categories = {
                k: each if k in SEVERE else min(each, unfit[at]) for k, each in categories.items()
            }
            categories[kind] = max(categories[kind], unfit[at])
        categories |= dict.fromkeys(plain_categories(text), 1.0)
        signs = signs_of(_said(name), rules)
        categories["scam"] = max(signs.scores.get("scam", 0.0), float(poses_as_staff(text)))
        categories["personal_data"] = signs.scores["personal_data"]
        reasons = [
            rule.name
            for rule in rules.categories.values()
            if rule.action != "allow" and categories.get(rule.name, 0) >= _UNFIT
        ]
        denials = (
            (rules.denied_term, rules.denied_terms(name, None) or rules.denied_terms(text, None)),
            (rules.denied_link, signs.denied_links),
        )
        reasons += [rule.name for rule, spans in denials if spans and rule.action != "allow"]
        verdicts.append(NameVerdict(not reasons, categories, reasons))
    return verdicts


def _without_allowed(text: str, rules: Rules) -> str:
    spans = rules.allowed.find(text)
    return " ".join(starred(text, spans).replace("*", " ").split()) if spans else text


def _said(text: str) -> Utterance:
    return Utterance(Event(message_id="-", match_id="-", player_id="-", text=text, sent_at=0), ())
