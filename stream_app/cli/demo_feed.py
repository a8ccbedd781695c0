"""The demo's examples of verdicts, and its sanctions."""

import re
from collections import Counter

import click

from stream_app.contract.sanctions import Sanction
from stream_app.contract.verdicts import Verdict
from stream_app.text.escaping import printable

_COLOURS = {"allow": "green", "mask": "yellow", "block": "red"}
_FIERCE = re.compile(r"\b(?:kill|destroy|die)\b")
# Of each kind of verdict, so that the whole demo fits on a screen.
_EXAMPLES, _MOST_SHOWN = 2, 14


class Feed:
    def __init__(self) -> None:
        self.actions: Counter[str] = Counter()
        self._shown: Counter[str] = Counter()
        click.secho(f"\n{'match':<10} {'player':<12} action toxicity  line", bold=True)

    def show(self, verdict: Verdict) -> None:
        self.actions[verdict.action] += 1
        flagged = verdict.action != "allow" or verdict.toxic or verdict.review
        kind = (
            verdict.reasons[0]
            if verdict.reasons
            else "game talk" * bool(_FIERCE.search(verdict.masked_text))
        )
        if (
            self._shown[kind] >= (_EXAMPLES if verdict.toxic else 1)
            or self._shown.total() >= _MOST_SHOWN
        ):
            return
        self._shown[kind] += 1
        who = f"{_cut(verdict.match_id, 10):<10} {_cut(verdict.player_id, 12):<12}"
        action = click.style(f"{verdict.action:<6}", fg=_COLOURS[verdict.action])
        line = click.style(_line(verdict), bold=flagged)
        notes = click.style(_notes(verdict), dim=True)
        click.echo(f"{who} {action} {verdict.toxicity:8.2f}  {line}{notes}")

    def show_totals(self) -> None:
        actions = self.actions
        click.echo(
            f"\n{actions.total():,} verdicts: {actions['allow']:,} allowed, "
            f"{actions['mask']:,} masked, {actions['block']:,} blocked. Some are above.\n"
        )


def show_sanction(sanction: Sanction) -> None:
    length = f" for {((sanction.until or 0) - sanction.decided_at) // 60_000} minutes" * bool(
        sanction.until
    )
    deed = {"warn": "warned", "mute": "muted", "refer": "referred", "ban": "banned"}[sanction.step]
    who = _cut(sanction.player_id, 40)
    click.secho(f"Sanction: {who} is {deed}{length}, at {sanction.points:g} points.", fg="red")


def _line(verdict: Verdict) -> str:
    delivered = _cut(verdict.masked_text, 120)
    if not verdict.evidence or verdict.action == "allow":
        return delivered
    written = _cut(verdict.evidence.text, 120)
    return f"{written}  ->  {delivered}" if verdict.action == "mask" else written


def _notes(verdict: Verdict) -> str:
    notes = list(verdict.offences)
    if verdict.action != "allow" and not verdict.toxic:
        notes.append("not held against the sender")
    if verdict.context_dependent:
        notes.append("because of earlier lines")
    if verdict.review:
        notes.append("sent to review")
    if not verdict.assessed:
        notes.append("not assessed")
    return f"  ({', '.join(notes)})" if notes else ""


def _cut(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width - 1]}…"
