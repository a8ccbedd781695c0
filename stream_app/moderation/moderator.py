"""From utterances to verdicts: what the stream, the routes and `moderate` all judge with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, groupby
from math import isfinite
from operator import not_

from msgspec import UNSET, structs

from stream_app.contract.scores import Preview, PreviewingScorer, Score, Scorer, WordScorer
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import SCHEMA_VERSION, Tag, Verdict, revision_of
from stream_app.moderation.rate import RATE_LIMIT, is_too_fast
from stream_app.moderation.safety import signs_of
from stream_app.policy.decision import Finding, decide
from stream_app.policy.masks import needs_opinion
from stream_app.policy.rules import APART, Policy, Rule
from stream_app.text.coverage import UNKNOWN_SCRIPT, Coverage
from stream_app.text.glossary import Glossary
from stream_app.text.innocent import innocent_spans
from stream_app.text.lexicon import category_of
from stream_app.text.normalising import words
from stream_app.text.terms import Span

# These take the place of an allowed term and of an innocent name, so that the model still reads a
# whole sentence.
_FOR_A_TERM, _FOR_A_NAME = "player", "item"
# In bytes. A shorter slur is an everyday word of some other language: Danish "fag" is a subject.
_PLAIN_SLUR = 5
_LEXICON_LANGUAGES = ("en", "ru")
_DENIALS = frozenset(["denied_term", "denied_link"])


@dataclass(frozen=True)
class Moderator:
    """Call it from one thread at a time."""

    scorer: Scorer
    policy: Policy
    coverage: Coverage
    glossary: Glossary
    # The version that verdicts name.
    model: str
    tag: Callable[[list[str]], list[list[Tag]]] | None = None

    def judge(self, utterances: Sequence[Utterance], judged_at: int) -> list[Verdict]:
        """One verdict each, in order. A verdict never depends on what it is batched with."""
        too_fast = list(map(is_too_fast, utterances))
        if not any(too_fast):
            return self._judge(utterances, judged_at)
        judged = iter(self._judge(list(compress(utterances, map(not_, too_fast))), judged_at))
        return [
            self.refused(utterance, RATE_LIMIT, judged_at) if refused else next(judged)
            for utterance, refused in zip(utterances, too_fast, strict=True)
        ]

    def preview(self) -> Preview | None:
        """None for a model that takes no second opinion."""
        return self.scorer.preview() if isinstance(self.scorer, PreviewingScorer) else None

    @cached_property
    def _words(self) -> Callable[[Sequence[str]], list[Score]] | None:
        """Kept, since checking a protocol costs as much as judging a line."""
        return self.scorer.words if isinstance(self.scorer, WordScorer) else None

    def refused(self, utterance: Utterance, reason: str, judged_at: int) -> Verdict:
        """Of a line that is never read, and so is not allowed either."""
        verdict = self._allowed(utterance, Score(0.0, {}), judged_at)
        verdict.action, verdict.masked_text = "block", ""
        verdict.assessed, verdict.reasons = False, [reason]
        return verdict

    def _judge(self, utterances: Sequence[Utterance], judged_at: int) -> list[Verdict]:
        verdicts, findings = [], []
        innocent = [_covered(innocent_spans(utterance.event.text)) for utterance in utterances]
        read = [
            _without(utterance, places, _FOR_A_NAME) if places else utterance
            for utterance, places in zip(utterances, innocent, strict=True)
        ]
        for utterance, excused, scored, said in zip(
            utterances, innocent, read, self._score(read), strict=True
        ):
            event = utterance.event
            rules = self.policy.rules(event.game, event.channel)
            signs = signs_of(utterance, rules)
            score = signs.added_to(said)
            verdict = self._allowed(utterance, score, judged_at)
            verdicts.append(verdict)
            set_off = rules.set_off_by(score)
            denied = rules.denied_terms(event.text, score.language)
            if gap := self.coverage.gap(event.text, score.language):
                if gap == UNKNOWN_SCRIPT and self.coverage.covers(score.language):
                    verdict.language = None
                sure = rules.set_off_by(Score(0, signs.scores))
                set_off = self._for_a_slur(set_off, event.text) + sure
                denials = [(rules.denied_term, denied), (rules.denied_link, signs.denied_links)]
                # An unassessed line never counts, so one that is to count must be assessed.
                if not any(rule.toxic for rule in (*set_off, *(r for r, at in denials if at))):
                    verdict.assessed = False
                    set_off.append(replace(rules.unassessed, name=gap))
            if set_off or denied or signs.denied_links:
                findings.append(
                    Finding(
                        verdict, utterance, rules, set_off, denied, scored, said, excused, signs
                    )
                )
        # Each pass asks the model once for the whole batch.
        self._excuse_allowed_terms(findings)
        opinions = self._opinions_of_words(findings)
        for finding in findings:
            decide(finding, opinions)
        self._mark_context_dependent(findings)
        if self.tag and verdicts:
            texts = [utterance.event.text for utterance in utterances]
            for verdict, tags in zip(verdicts, self.tag(texts), strict=True):
                verdict.tags = tags
        return verdicts

    def _score(self, utterances: Sequence[Utterance]) -> list[Score]:
        scores = self.scorer.score(utterances) if utterances else []
        # NaN reaches no threshold, so it would pass for clean.
        if not isfinite(sum(sum(score.categories.values(), score.toxicity) for score in scores)):
            raise ArithmeticError("The model gave a score that is not a number.")
        return scores

    def _for_a_slur(self, set_off: list[Rule], text: str) -> list[Rule]:
        """Of a line that the model cannot read, its score is a guess unless a slur explains it."""
        if not (hate := [rule for rule in set_off if rule.category == "hate"]):
            return []
        line, listed = self.glossary.grouped(words(text), None)
        slurs = [w.text for w in line if (category_of(w.text) or listed.get(w.text)) == "hate"]
        return hate if any(len(slur.encode()) >= _PLAIN_SLUR for slur in slurs) else []

    def _allowed(self, utterance: Utterance, score: Score, judged_at: int) -> Verdict:
        event = utterance.event
        return Verdict(
            message_id=event.message_id,
            match_id=event.match_id,
            player_id=event.player_id,
            sent_at=event.sent_at,
            game=event.game,
            channel=event.channel,
            toxicity=score.toxicity,
            categories=dict(score.categories),
            toxic=False,
            offences=[],
            action="allow",
            masked_text=event.text,
            masks=[],
            review=False,
            reasons=[],
            context_dependent=False,
            assessed=True,
            language=score.language,
            revision=revision_of(event.text),
            metadata=UNSET if event.metadata is None else event.metadata,
            judged_at=judged_at,
            model=self.model,
            policy=self.policy.version,
            schema_version=SCHEMA_VERSION,
        )

    def _excuse_allowed_terms(self, findings: Sequence[Finding]) -> None:
        """Keep only the rules that the rest of the line sets off by itself."""
        changed = []
        for finding in findings:
            (event, context), terms = finding.utterance, finding.rules.allowed
            if not terms and not finding.signs.allowed_links:
                continue
            allowed = _covered(terms.find(event.text, finding.score.language))
            finding.denied = [each for each in finding.denied if not allowed >= _covered([each])]
            allowed |= _covered(finding.signs.allowed_links)
            finding.excused |= allowed
            context = [
                structs.replace(line, text=_neutral(line.text, _covered(spans)))
                if (spans := terms.find(line.text))
                else line
                for line in context
            ]
            if allowed or context != list(finding.utterance.context):
                finding.scored = _without(Utterance(event, context), finding.excused)
                changed.append(finding)
        for finding, score in zip(changed, self._score([f.scored for f in changed]), strict=True):
            remaining = finding.rules.set_off_by(finding.signs.added_to(score))
            if not finding.verdict.assessed:
                remaining.append(finding.set_off[-1])
            if any(rule not in remaining for rule in finding.set_off):
                finding.verdict.reasons.append("allowed_term")
            finding.score = score
            finding.set_off = [rule for rule in finding.set_off if rule in remaining]

    def _opinions_of_words(self, findings: Sequence[Finding]) -> dict[str, Score]:
        """Score, each on its own, the words of the lines that are to be masked."""
        questions = {}
        for finding in findings:
            actions = {rule.action for rule in finding.set_off}
            masking = any(r.action == "mask" and r.name not in APART for r in finding.set_off)
            if masking and "block" not in actions:
                event = finding.utterance.event
                line = [w for w in words(event.text) if w.start not in finding.excused]
                if (language := finding.score.language) in _LEXICON_LANGUAGES:
                    finding.line = line
                else:
                    finding.line, finding.listed = self.glossary.grouped(line, language)
                # A model without categories cannot tell an offensive word from a telling one.
                for word in finding.line if finding.score.categories else ():
                    if word.text not in questions and needs_opinion(word.text):
                        questions[word.text] = event
        if self._words:
            return dict(zip(questions, self._words(list(questions)), strict=True))
        alone = [Utterance(replace(event, text=word), ()) for word, event in questions.items()]
        return dict(zip(questions, self._score(alone), strict=True))

    def _mark_context_dependent(self, findings: Sequence[Finding]) -> None:
        toxic = [
            finding
            for finding in findings
            if finding.verdict.toxic
            and finding.scored.context
            and _DENIALS.isdisjoint(finding.verdict.offences)
        ]
        unknown = [Utterance(f.scored.event, ()) for f in toxic if f.score.alone is None]
        scores = iter(self._score(unknown))
        for finding in toxic:
            signs = signs_of(Utterance(finding.utterance.event, ()), finding.rules)
            set_off = finding.rules.set_off_by(signs.added_to(finding.score.alone or next(scores)))
            finding.verdict.context_dependent = not any(rule.toxic for rule in set_off)


def _without(utterance: Utterance, places: set[int], word: str = _FOR_A_TERM) -> Utterance:
    event, context = utterance
    return Utterance(replace(event, text=_neutral(event.text, places, word)), context)


def _neutral(text: str, places: set[int], word: str = _FOR_A_TERM) -> str:
    runs = groupby(enumerate(text), key=lambda each: each[0] in places)
    return "".join(
        f" {word} " if excused else "".join(character for _, character in run)
        for excused, run in runs
    )


def _covered(spans: Sequence[Span]) -> set[int]:
    return {index for start, end in spans for index in range(start, end)}
