"""The rules in force for a line, and which of them a score sets off."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from stream_app.contract.events import Event, digest
from stream_app.contract.rules import RuleInForce, RulesInForce
from stream_app.contract.scores import FIRST_TAUNT, POSSIBLE, SAFETY, SPAM, Score
from stream_app.contract.utterances import SeenBy
from stream_app.contract.verdicts import Action
from stream_app.policy.file import (
    Categories,
    ChannelScope,
    Consequences,
    GameScope,
    PolicyFile,
    Scope,
    Shipped,
    UnassessedTable,
)
from stream_app.policy.ladder import Ladder
from stream_app.text.links import domain_of
from stream_app.text.patterns import Patterns
from stream_app.text.terms import Span, Term, Terms, term_of

_LIKELY = 0.5
# A threshold on toxicity, where there is one, has the last word on these.
_MATTERS_OF_DEGREE = ("insult", "taunt")
# A model can take words about oneself for these.
_MISTAKEN_FOR_SELF_HARM = ("self_harm_incitement", "threat", "insult")
# These neither explain a line's toxicity nor excuse it.
APART = (*SAFETY, SPAM)

# Every game and channel of a policy shares the patterns of its wider scopes.
_compiled = lru_cache(maxsize=256)(lambda *patterns: Patterns(patterns))


@dataclass(frozen=True, slots=True)
class Rule:
    """Its name is the reason that a verdict gives."""

    name: str
    threshold: float | None = None
    action: Action = "allow"
    toxic: bool = False
    review: bool = False
    review_from: float | None = None

    @property
    def category(self) -> str:
        return self.name.removeprefix(POSSIBLE)

    def amended(self, table: Consequences | UnassessedTable) -> "Rule":
        keys = {"threshold", "action", "toxic", "review", "review_from"}
        return replace(self, **table.model_dump(include=keys, exclude_none=True))


class Rules:
    """Those of one game and channel. Each scope amends the ones before it."""

    def __init__(self, scopes: Sequence[Scope], model_threshold: float | None) -> None:
        self.categories = {name: Rule(name) for name in Categories.model_fields}
        self.toxicity = Rule("toxicity", model_threshold)
        self.denied_term = Rule("denied_term")
        self.unassessed = Rule("unassessed")
        self.denied_link = Rule("denied_link")
        self.seen_by: SeenBy | None = None
        # Whether links to each domain are allowed.
        self.domains: dict[str, bool] = {}
        allowed: dict[Term, bool] = {}
        for scope in scopes:
            for name, table in scope.categories:
                self.categories[name] = self.categories[name].amended(table)
            self.toxicity = self.toxicity.amended(scope.toxicity)
            self.denied_term = self.denied_term.amended(scope.terms)
            self.unassessed = self.unassessed.amended(scope.unassessed)
            allowed |= dict.fromkeys(map(term_of, scope.terms.allow), True)
            allowed |= dict.fromkeys(map(term_of, scope.terms.deny), False)
            self.denied_link = self.denied_link.amended(scope.links)
            self.domains |= dict.fromkeys(scope.links.allow, True)
            self.domains |= dict.fromkeys(scope.links.deny, False)
            if isinstance(scope, ChannelScope):
                self.seen_by = scope.seen_by or self.seen_by
        # Each table's own, since RE2 bounds the size of one expression.
        self._patterns = [_compiled(*each.terms.patterns) for each in scopes if each.terms.patterns]
        self.allowed = Terms(term for term in allowed if allowed[term])
        self._denied = Terms(term for term in allowed if not allowed[term])
        self._thresholds = [
            (rule, rule.threshold)
            for rule in self.categories.values()
            if rule.threshold is not None
        ]
        self._doubts = [
            (rule.name, rule.review_from, threshold, Rule(POSSIBLE + rule.name, review=True))
            for rule, threshold in self._thresholds
            if rule.review_from is not None and (rule.toxic or rule.action != "allow")
        ]
        self._lowest = min(
            [least for _, least in self._thresholds] + [low for _, low, *_ in self._doubts]
        )

    def denied_terms(self, text: str, language: str | None) -> list[Span]:
        spans = self._denied.find(text, language)
        for patterns in self._patterns:
            spans += patterns.find(text)
        return spans

    def allows_link(self, host: str) -> bool | None:
        """None where the policy has no say."""
        if domain := domain_of(host, self.domains):
            return self.domains[domain]
        return False if self.domains.get("*") is False else None

    def set_off_by(self, score: Score) -> list[Rule]:
        """The rules that a score reaches and that have a consequence, the gravest first."""
        scores, threshold = score.categories, self.toxicity.threshold
        if threshold is None and max(scores.values(), default=0) < self._lowest:
            return []
        rules = [rule for rule, least in self._thresholds if scores.get(rule.name, 0) >= least]
        rules += [
            rule for name, low, high, rule in self._doubts if low <= scores.get(name, 0) < high
        ]
        if any(rule.name == "self_harm" for rule in rules):
            rules = [
                rule
                for rule in rules
                if rule.category not in _MISTAKEN_FOR_SELF_HARM
                or scores[rule.category] > scores["self_harm"]
            ]
        if threshold is not None:
            if score.toxicity < threshold:
                rules = [rule for rule in rules if rule.name not in _MATTERS_OF_DEGREE]
            elif all(rule.category in APART for rule in rules) and not self._allows(score):
                rules.append(self.toxicity)
        return [rule for rule in rules if rule.toxic or rule.review or rule.action != "allow"]

    def _allows(self, score: Score) -> bool:
        """Whether a line that sets off no rule is of a kind that the policy lets pass."""
        taunt = score.categories.get("taunt", 0) >= _LIKELY * FIRST_TAUNT
        likely = any(p >= _LIKELY for name, p in score.categories.items() if name not in APART)
        return likely or (taunt and not self.categories["taunt"].toxic)


class Policy:
    """A policy file, which amends shipped ones."""

    def __init__(
        self,
        name: str,
        file: PolicyFile,
        bases: Mapping[Shipped, Sequence[PolicyFile]],
        model_threshold: float | None = None,
    ) -> None:
        """`bases` holds each policy that the file extends, after those which that one extends."""
        files = [*chain.from_iterable(bases.values()), file]
        content = "".join(each.model_dump_json(exclude_defaults=True) for each in files)
        self.version = f"{name}-{digest(content).hex()[:12]}"
        self.games = frozenset(file.games)
        self._file, self._bases = file, bases
        self.model_threshold = model_threshold
        self._channels = {name for each in (file, *file.games.values()) for name in each.channels}
        # Keyed by names that the file holds, so events cannot grow it.
        self._rules: dict[tuple[str | None, str | None], Rules] = {}
        self._ladders: dict[str | None, Ladder] = {}

    def rules(self, game: str | None, channel: str | None) -> Rules:
        """A line without a channel is on `all`."""
        channel = channel or "all"
        key = (game if game in self.games else None, channel if channel in self._channels else None)
        if key not in self._rules:
            self._rules[key] = Rules(self._scopes(game, channel), self.model_threshold)
        return self._rules[key]

    def seen_by(self, event: Event) -> SeenBy | None:
        """Who reads this event's channel, if the policy says."""
        return self.rules(event.game, event.channel).seen_by if self._channels else None

    def ladder(self, game: str | None) -> Ladder:
        game = game if game in self.games else None
        if game not in self._ladders:
            # The studio's own steps hold in every game, whichever shipped policy that extends.
            own = [self._file, *([self._file.games[game]] if game else [])]
            levels = [*self._bases[self._file.extends], *own]
            self._ladders[game] = Ladder([level.standing for level in levels])
        return self._ladders[game]

    def in_force(self, game: str | None, channel: str | None) -> RulesInForce:
        rules = self.rules(game, channel)
        shown = {
            rule.name: RuleInForce(
                rule.threshold, rule.review_from, rule.action, rule.toxic, rule.review
            )
            for rule in (*rules.categories.values(), rules.toxicity)
        }
        return RulesInForce(self.version, sorted(self.games), shown, self.ladder(game).rungs)

    def _scopes(self, game: str | None, channel: str) -> list[Scope]:
        """From the widest to the narrowest: all lines, the channel, the game, its channel."""
        scopes = ((level, level.channels.get(channel)) for level in self._levels(game))
        return [scope for pair in scopes for scope in pair if scope]

    def _levels(self, name: str | None) -> list[GameScope]:
        file, game = self._file, self._file.games.get(name or "")
        if game and game.extends:
            # Its base comes after the file, or a rule for adults could hold in a children's game.
            return [file, *self._bases[game.extends], game]
        return [*self._bases[file.extends], file, *([game] if game else [])]
