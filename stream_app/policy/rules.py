"""The rules in force for a line, and which of them a score sets off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stream_app.contract.events import digest
from stream_app.contract.scores import FIRST_TAUNT, Score
from stream_app.contract.verdicts import Action
from stream_app.policy.file import (
    Categories,
    Consequences,
    GameScope,
    PolicyFile,
    Scope,
    UnassessedTable,
)
from stream_app.text.terms import Term, Terms, term_of

# Before a category's name, it is the reason for a line that only goes to review.
POSSIBLE = "possible_"

_LIKELY = 0.5
# A threshold on toxicity, where there is one, has the last word on these.
_MATTERS_OF_DEGREE = ("insult", "taunt")
# A model can take words about oneself for these.
_MISTAKEN_FOR_SELF_HARM = ("self_harm_incitement", "threat", "insult")


@dataclass(frozen=True, slots=True)
class Rule:
    """Its name is the reason that a verdict gives."""

    name: str
    threshold: float | None = None
    action: Action = "allow"
    toxic: bool = False
    review: bool = False
    review_from: float | None = None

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
        allowed: dict[Term, bool] = {}
        for scope in scopes:
            for name, table in scope.categories:
                self.categories[name] = self.categories[name].amended(table)
            self.toxicity = self.toxicity.amended(scope.toxicity)
            self.denied_term = self.denied_term.amended(scope.terms)
            self.unassessed = self.unassessed.amended(scope.unassessed)
            allowed |= dict.fromkeys(map(term_of, scope.terms.allow), True)
            allowed |= dict.fromkeys(map(term_of, scope.terms.deny), False)
        self.allowed = Terms(term for term in allowed if allowed[term])
        self.denied = Terms(term for term in allowed if not allowed[term])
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
                if (name := rule.name.removeprefix(POSSIBLE)) not in _MISTAKEN_FOR_SELF_HARM
                or scores[name] > scores["self_harm"]
            ]
        if threshold is not None:
            if score.toxicity < threshold:
                rules = [rule for rule in rules if rule.name not in _MATTERS_OF_DEGREE]
            elif not rules and not self._allows(score):
                rules = [self.toxicity]
        return [rule for rule in rules if rule.toxic or rule.review or rule.action != "allow"]

    def _allows(self, score: Score) -> bool:
        """Whether a line that sets off no rule is of a kind that the policy lets pass."""
        taunt = score.categories.get("taunt", 0) >= _LIKELY * FIRST_TAUNT
        likely = max(score.categories.values(), default=0) >= _LIKELY
        return likely or (taunt and not self.categories["taunt"].toxic)


class Policy:
    """Policy files, each amending the ones before it."""

    def __init__(
        self, name: str, files: Sequence[PolicyFile], model_threshold: float | None = None
    ) -> None:
        content = "".join(file.model_dump_json(exclude_defaults=True) for file in files)
        self.version = f"{name}-{digest(content).hex()[:12]}"
        self._files = files
        self._model_threshold = model_threshold
        self._games = {game for file in files for game in file.games}
        self._channels = {
            channel
            for file in files
            for scope in (file, *file.games.values())
            for channel in scope.channels
        }
        # Keyed by names that the files hold, so events cannot grow it.
        self._rules: dict[tuple[str | None, str | None], Rules] = {}

    def rules(self, game: str | None, channel: str | None) -> Rules:
        """A line without a channel is on `all`."""
        channel = channel or "all"
        key = (
            game if game in self._games else None,
            channel if channel in self._channels else None,
        )
        if key not in self._rules:
            self._rules[key] = Rules(self._scopes(game, channel), self._model_threshold)
        return self._rules[key]

    def _scopes(self, game: str | None, channel: str) -> list[Scope]:
        """From the widest to the narrowest: all lines, the channel, the game, its channel."""
        games = [file.games[game] for file in self._files if game in file.games]
        levels: list[Sequence[GameScope]] = [self._files, games]
        scopes: list[Scope] = []
        for level in levels:
            scopes += level
            scopes += [scope.channels[channel] for scope in level if channel in scope.channels]
        return scopes
