"""From utterances to verdicts, given a scorer and a policy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import isfinite

from stream_app.contract.scores import Score, Scorer
from stream_app.contract.verdicts import SCHEMA_VERSION, Evidence, Mask, Verdict
from stream_app.moderation.context import Utterance
from stream_app.policy.masks import masked, merged, needs_opinion, offending_words
from stream_app.policy.rules import Policy, Rule, Rules
from stream_app.text.innocent import innocent_spans
from stream_app.text.normalising import Word, words
from stream_app.text.scripts import Scripts
from stream_app.text.terms import Span

# Takes an excused word's place, so that the model still reads a whole sentence.
_NEUTRAL = "player"


@dataclass(slots=True)
class _Finding:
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
    # The words that may be masked.
    line: list[Word] = field(default_factory=list)


@dataclass(frozen=True)
class Judge:
    scorer: Scorer
    policy: Policy
    scripts: Scripts
    model: str

    def judge(self, utterances: Sequence[Utterance], judged_at: int) -> list[Verdict]:
        verdicts, findings = [], []
        innocent = [innocent_spans(utterance.event.text) for utterance in utterances]
        read = [
            _without(utterance, _covered(spans)) if spans else utterance
            for utterance, spans in zip(utterances, innocent, strict=True)
        ]
        for utterance, spans, scored, score in zip(
            utterances, innocent, read, self._score(read), strict=True
        ):
            event = utterance.event
            verdict = self._allowed(utterance, score, judged_at)
            verdicts.append(verdict)
            rules = self.policy.rules(event.game, event.channel)
            learned = self.scripts.learned_share(event.text)
            # Of a line that it cannot read at all, the model's score is a guess.
            set_off = rules.set_off_by(score) if learned else []
            denied = rules.denied.find(event.text) if rules.denied else []
            if set_off or denied:
                findings.append(
                    _Finding(
                        verdict, utterance, rules, set_off, denied, scored, score, _covered(spans)
                    )
                )
            elif learned < 0.5:
                verdict["assessed"] = False
                verdict["reasons"].append("unknown_script")
        # Each pass asks the model once for the whole batch.
        self._excuse_allowed_terms(findings)
        opinions = self._opinions_of_words(findings)
        for finding in findings:
            _decide(finding, opinions)
        self._mark_context_dependent(findings)
        return verdicts

    def _score(self, utterances: Sequence[Utterance]) -> list[Score]:
        scores = self.scorer.score(utterances) if utterances else []
        # NaN reaches no threshold, so it would pass for clean.
        if not isfinite(sum(sum(score.categories.values(), score.toxicity) for score in scores)):
            raise ArithmeticError("The model gave a score that is not a number.")
        return scores

    def _allowed(self, utterance: Utterance, score: Score, judged_at: int) -> Verdict:
        event = utterance.event
        return {
            "kind": "verdict",
            "message_id": event.message_id,
            "match_id": event.match_id,
            "player_id": event.player_id,
            "sent_at": event.sent_at,
            "game": event.game,
            "channel": event.channel,
            "toxicity": score.toxicity,
            "categories": dict(score.categories),
            "toxic": False,
            "offences": [],
            "action": "allow",
            "masked_text": event.text,
            "masks": [],
            "review": False,
            "reasons": [],
            "context_dependent": False,
            "assessed": True,
            "judged_at": judged_at,
            "model": self.model,
            "policy": self.policy.version,
            "schema_version": SCHEMA_VERSION,
        }

    def _excuse_allowed_terms(self, findings: Sequence[_Finding]) -> None:
        """Keep only the rules that the rest of the line sets off by itself."""
        changed = []
        for finding in findings:
            (event, context), terms = finding.utterance, finding.rules.allowed
            if not terms:
                continue
            allowed = _covered(terms.find(event.text))
            finding.denied = [each for each in finding.denied if not allowed >= _covered([each])]
            finding.excused |= allowed
            context = [
                line._replace(text=_neutral(line.text, _covered(spans)))
                if (spans := terms.find(line.text))
                else line
                for line in context
            ]
            if allowed or context != list(finding.utterance.context):
                finding.scored = _without(Utterance(event, context), finding.excused)
                changed.append(finding)
        for finding, score in zip(changed, self._score([f.scored for f in changed]), strict=True):
            remaining = finding.rules.set_off_by(score)
            if any(rule not in remaining for rule in finding.set_off):
                finding.verdict["reasons"].append("allowed_term")
            finding.score = score
            finding.set_off = [rule for rule in finding.set_off if rule in remaining]

    def _opinions_of_words(self, findings: Sequence[_Finding]) -> dict[str, Score]:
        """Score, each on its own, the words of the lines that are to be masked."""
        questions = {}
        for finding in findings:
            actions = {rule.action for rule in finding.set_off}
            if "mask" in actions and "block" not in actions:
                event = finding.utterance.event
                finding.line = [w for w in words(event.text) if w.start not in finding.excused]
                # A model without categories cannot tell an offensive word from a telling one.
                for word in finding.line if finding.score.categories else ():
                    if word.text not in questions and needs_opinion(word.text):
                        alone = replace(event, text=word.text)
                        questions[word.text] = Utterance(alone, ())
        return dict(zip(questions, self._score(list(questions.values())), strict=True))

    def _mark_context_dependent(self, findings: Sequence[_Finding]) -> None:
        toxic = [
            finding
            for finding in findings
            if finding.verdict["toxic"]
            and finding.scored.context
            and "denied_term" not in finding.verdict["offences"]
        ]
        unknown = [Utterance(f.scored.event, ()) for f in toxic if f.score.alone is None]
        scores = iter(self._score(unknown))
        for finding in toxic:
            set_off = finding.rules.set_off_by(finding.score.alone or next(scores))
            finding.verdict["context_dependent"] = not any(rule.toxic for rule in set_off)


def _decide(finding: _Finding, opinions: dict[str, Score]) -> None:
    verdict, text, denial = finding.verdict, finding.utterance.event.text, finding.rules.denied_term
    rules = [*finding.set_off, denial] if finding.denied else finding.set_off
    verdict["reasons"][:0] = [rule.name for rule in rules]
    verdict["offences"] = [rule.name for rule in rules if rule.toxic]
    verdict["toxic"] = bool(verdict["offences"])
    verdict["review"] = any(rule.review for rule in rules)
    if verdict["toxic"] or verdict["review"]:
        verdict["evidence"] = _evidence(finding.utterance)

    blocked = any(rule.action == "block" for rule in rules)
    masking = [rule for rule in finding.set_off if rule.action == "mask"]
    masks = offending_words(finding.line, [rule.name for rule in masking], opinions)
    if not blocked and not masks and any(rule.toxic for rule in masking):
        blocked = True
        verdict["reasons"].append("nothing_to_mask")
    if denial.action == "mask":
        denied = [Mask(start=start, end=end, category=denial.name) for start, end in finding.denied]
        masks = merged([*denied, *masks])
    if blocked:
        verdict["action"], verdict["masked_text"] = "block", ""
    elif masks:
        verdict["action"], verdict["masked_text"] = "mask", masked(text, masks)
        verdict["masks"] = masks


def _evidence(utterance: Utterance) -> Evidence:
    return {
        "text": utterance.event.text,
        "team": utterance.event.team,
        "context": [
            {
                "message_id": line.message_id,
                "player_id": line.player_id,
                "sent_at": line.sent_at,
                "team": line.team,
                "channel": line.channel,
                "text": line.text,
            }
            for line in utterance.context
        ],
    }


def _without(utterance: Utterance, places: set[int]) -> Utterance:
    event, context = utterance
    return Utterance(replace(event, text=_neutral(event.text, places)), context)


def _neutral(text: str, places: set[int]) -> str:
    runs = groupby(enumerate(text), key=lambda each: each[0] in places)
    return "".join(
        f" {_NEUTRAL} " if excused else "".join(character for _, character in run)
        for excused, run in runs
    )


def _covered(spans: Sequence[Span]) -> set[int]:
    return {index for start, end in spans for index in range(start, end)}
