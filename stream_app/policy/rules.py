"""The rules in force for a line, and which of them a score sets off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stream_app.contract.events import digest
from stream_app.contract.scores import Score
from stream_app.contract.verdicts import Action
from stream_app.policy.file import Categories, Consequences, GameScope, PolicyFile, Scope
from stream_app.text.terms import Term, Terms, term_of

# A threshold on toxicity, where there is one, has the last word on these.
_MATTERS_OF_DEGREE = ("insult", "taunt")
# A model can take words about oneself for these.
_MISTAKEN_FOR_SELF_HARM = ("self_harm_incitement", "threat", "insult")


@dataclass(frozen=True, slots=True)
class Rule:
    """Named after a category, or `toxicity`, or `denied_term`."""

    name: str
    threshold: float | None = None
    action: Action = "allow"
    toxic: bool = False
    review: bool = False

    def amended(self, table: Consequences) -> "Rule":
        keys = {"threshold", "action", "toxic", "review"}
        return replace(self, **table.model_dump(include=keys, exclude_none=True))


class Rules:
    """Those of one game and channel. Each scope amends the ones before it."""

    def __init__(self, scopes: Sequence[Scope], model_threshold: float | None) -> None:
        self.categories = {name: Rule(name) for name in Categories.model_fields}
        self.toxicity = Rule("toxicity", model_threshold)
        self.denied_term = Rule("denied_term")
        allowed: dict[Term, bool] = {}
        for scope in scopes:
            for name, table in scope.categories:
                self.categories[name] = self.categories[name].amended(table)
            self.toxicity = self.toxicity.amended(scope.toxicity)
            self.denied_term = self.denied_term.amended(scope.terms)
            allowed |= dict.fromkeys(map(term_of, scope.terms.allow), True)
            allowed |= dict.fromkeys(map(term_of, scope.terms.deny), False)
        self.allowed = Terms(term for term in allowed if allowed[term])
        self.denied = Terms(term for term in allowed if not allowed[term])
        self._thresholds = [
            (rule, rule.threshold)
            for rule in self.categories.values()
            if rule.threshold is not None
        ]
        self._lowest = min(threshold for _, threshold in self._thresholds)

    def set_off_by(self, score: Score) -> list[Rule]:
        """The rules that a score reaches and that have a consequence, the gravest first."""
        scores, threshold = score.categories, self.toxicity.threshold
        if threshold is None and max(scores.values(), default=0) < self._lowest:
            return []
        rules = [rule for rule, least in self._thresholds if scores.get(rule.name, 0) >= least]
        self_harm = any(rule.name == "self_harm" for rule in rules)
        if self_harm:
            rules = [
                rule
                for rule in rules
                if rule.name not in _MISTAKEN_FOR_SELF_HARM
                or scores[rule.name] > scores["self_harm"]
            ]
        if threshold is not None:
            if score.toxicity < threshold:
                rules = [rule for rule in rules if rule.name not in _MATTERS_OF_DEGREE]
            elif all(rule.name == "profanity" for rule in rules):
                rules.insert(0, self.toxicity)
        return [rule for rule in rules if rule.toxic or rule.review or rule.action != "allow"]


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
