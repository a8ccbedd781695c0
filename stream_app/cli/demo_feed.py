"""The demo's running list of verdicts."""

import time
from collections import Counter

import click

from stream_app.contract.verdicts import Verdict
from stream_app.text.escaping import printable

_COLOURS = {"allow": "green", "mask": "yellow", "block": "red"}
# Of a longer log, only flagged lines are shown, and no faster than they can be skimmed.
_SHOWN_WHOLE = 500
_LINES_A_SECOND = 10


class Feed:
    def __init__(self, lines: int) -> None:
        self.whole = lines <= _SHOWN_WHOLE
        self.actions: Counter[str] = Counter()
        self._next = 0.0
        if not self.whole:
            click.echo("The log is long, so only a sample of its flagged lines is shown.")
        click.secho(f"\n{'match':<10} {'player':<12} action toxicity  line", bold=True)

    def show(self, verdict: Verdict) -> None:
        self.actions[verdict.action] += 1
        flagged = verdict.action != "allow" or verdict.toxic or verdict.review
        if not self.whole:
            if not flagged or time.monotonic() < self._next:
                return
            self._next = time.monotonic() + 1 / _LINES_A_SECOND
        who = f"{_cut(verdict.match_id, 10):<10} {_cut(verdict.player_id, 12):<12}"
        action = click.style(f"{verdict.action:<6}", fg=_COLOURS[verdict.action])
        line = click.style(_line(verdict), bold=flagged)
        notes = click.style(_notes(verdict), dim=True)
        click.echo(f"{who} {action} {verdict.toxicity:8.2f}  {line}{notes}")

    def show_totals(self) -> None:
        actions = self.actions
        click.echo(
            f"\n{actions.total():,} verdicts: {actions['allow']:,} allowed, "
            f"{actions['mask']:,} masked, {actions['block']:,} blocked.\n"
        )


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
