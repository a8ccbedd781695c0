"""What follows for a line from the rules that it set off."""

from dataclasses import dataclass, field

from stream_app.contract.scores import Score
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Evidence, EvidenceLine, Mask, Verdict
from stream_app.policy.masks import masked, merged, offending_words
from stream_app.policy.rules import Rule, Rules
from stream_app.text.normalising import Word
from stream_app.text.terms import Span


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
    # The words that may be masked, and the category of those that the glossary lists.
    line: list[Word] = field(default_factory=list)
    listed: dict[str, str] = field(default_factory=dict)


def decide(finding: Finding, opinions: dict[str, Score]) -> None:
    verdict, text, denial = finding.verdict, finding.utterance.event.text, finding.rules.denied_term
    rules = [*finding.set_off, denial] if finding.denied else finding.set_off
    verdict.reasons[:0] = [rule.name for rule in rules]
    verdict.offences = [rule.name for rule in rules if rule.toxic]
    verdict.toxic = bool(verdict.offences)
    verdict.review = any(rule.review for rule in rules)
    if verdict.toxic or verdict.review:
        verdict.evidence = _evidence(finding.utterance)

    blocked = any(rule.action == "block" for rule in rules)
    masking = [rule for rule in finding.set_off if rule.action == "mask"]
    masks = offending_words(finding.line, [rule.name for rule in masking], opinions, finding.listed)
    if not blocked and not masks and any(rule.toxic for rule in masking):
        blocked = True
        verdict.reasons.append("nothing_to_mask")
    if denial.action == "mask":
        denied = [Mask(start=start, end=end, category=denial.name) for start, end in finding.denied]
        masks = merged([*denied, *masks])
    if blocked:
        verdict.action, verdict.masked_text = "block", ""
    elif masks:
        verdict.action, verdict.masked_text = "mask", masked(text, masks)
        verdict.masks = masks


def _evidence(utterance: Utterance) -> Evidence:
    event, context = utterance
    return Evidence(event.text, event.team, [EvidenceLine(*line) for line in context])
