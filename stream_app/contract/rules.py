"""What a policy comes to for one game and channel, so that a verdict can be explained."""

from msgspec import Struct

from stream_app.contract.sanctions import Step
from stream_app.contract.verdicts import Action


class RuleInForce(Struct):
    threshold: float | None
    review_from: float | None
    action: Action
    toxic: bool
    review: bool


class Rung(Struct, frozen=True):
    step: Step
    points: float
    # Of a mute.
    minutes: int | None


class RulesInForce(Struct):
    policy: str
    # Those that the policy names. Any other gets the base rules.
    games: list[str]
    rules: dict[str, RuleInForce]
    ladder: list[Rung]
