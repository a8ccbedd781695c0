"""What follows for a line from the rules that it set off."""

from dataclasses import dataclass, field

from stream_app.contract.scores import Score
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Evidence, Mask, Verdict
from stream_app.policy.masks import merged, offending_words, starred
from stream_app.policy.rules import APART, Rule, Rules
from stream_app.policy.signs import Signs
from stream_app.text.normalising import Word
from stream_app.text.terms import Span

_OF_PRIVATE_PARTS = ("personal_data", "doxxing")


@dataclass(slots=True)
class Finding:
    """A line that set off a rule, while its consequences are worked out."""

    verdict: Verdict
    utterance: Utterance
    rules: Rules
    set_off: list[Rule]
    denied: list[Span]
    # What the decision rests on: the utterance without what is excused, and its score.
    scored: Utterance
    score: Score
    # The code points of its innocent words and allowed terms.
    excused: set[int]
    signs: Signs
    # The words that may be masked, and the category of those that the glossary lists.
    line: list[Word] = field(default_factory=list)
    listed: dict[str, str] = field(default_factory=dict)


def decide(finding: Finding, opinions: dict[str, Score]) -> None:
    verdict, text = finding.verdict, finding.utterance.event.text
    denials = [
        (finding.rules.denied_term, finding.denied),
        (finding.rules.denied_link, finding.signs.denied_links),
    ]
    rules = [*finding.set_off, *(rule for rule, spans in denials if spans)]
    verdict.reasons[:0] = [rule.name for rule in rules]
    verdict.offences = [rule.name for rule in rules if rule.toxic]
    verdict.toxic = bool(verdict.offences)
    verdict.review = any(rule.review for rule in rules)
    if verdict.toxic or verdict.review:
        verdict.evidence = _evidence(finding)

    blocked = any(rule.action == "block" for rule in rules)
    masking = [rule for rule in finding.set_off if rule.action == "mask"]
    of_words = [rule for rule in masking if rule.name not in APART]
    masks = offending_words(
        finding.line, [rule.name for rule in of_words], opinions, finding.listed
    )
    # Of the other harms, only personal data has a part that can be hidden.
    placed = [(rule, finding.signs.private) for rule in masking if rule.name in _OF_PRIVATE_PARTS]
    hidden = [rule for rule, spans in placed if spans]
    unplaced = any(rule.name in APART and rule not in hidden for rule in masking)
    if not blocked and (unplaced or (not masks and any(rule.toxic for rule in of_words))):
        blocked = True
        verdict.reasons.append("nothing_to_mask")
    others = [
        Mask(start=start, end=end, category=rule.name)
        for rule, spans in (*placed, *denials)
        if rule.action == "mask"
        for start, end in spans
    ]
    if blocked:
        verdict.action, verdict.masked_text = "block", ""
    elif masks or others:
        verdict.masks = merged([*others, *masks]) if others else masks
        spans = [(mask.start, mask.end) for mask in verdict.masks]
        verdict.action, verdict.masked_text = "mask", starred(text, spans)


def _evidence(finding: Finding) -> Evidence:
    event, context = finding.utterance
    text = event.text
    # To decide whether someone was exposed, a moderator must see what was said of them.
    if finding.signs.private and all(rule.category != "doxxing" for rule in finding.set_off):
        text = starred(text, finding.signs.private)
    return Evidence(text, event.team, [line.as_evidence() for line in context])
