"""How an encoder ranks held-out lines by itself, which shows what each stage gave it."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from stream_app.contract.scores import SAFETY
from stream_app.inference.conversation.encoding import Floats
from stream_app.inference.conversation.layout import ABUSE, ALL_HEADS, GAMES, SEVERE
from stream_app.training.examples.example import Example, targets_of
from stream_app.training.examples.foreign import FOREIGN
from stream_app.training.examples.lessons import Tokens
from stream_app.training.examples.sources import Sources
from stream_app.training.experiments.tables import auc_and_precision, publish
from stream_app.training.recipes import Run
from stream_app.training.teacher.opinions import said
from stream_app.training.teacher.teacher import Teacher


def report(
    teacher: Teacher, sources: Sources, shown: Callable[[Example], Example], run: Run
) -> None:
    """`shown` gives a line as training showed it."""
    device = torch.device(run.device)
    encoder = teacher.encoder.to(device).eval()

    def figures(examples: list[Example], heads: Sequence[str]) -> Floats:
        columns = [ALL_HEADS.index(head) for head in heads]
        labels = targets_of([each.in_context or each.labels for each in examples])[:, columns]
        known, positive = ~np.isnan(labels).all(1), (labels == 1).any(1)
        if len(set(positive[known])) < 2:
            return np.full(2, np.nan, np.float32)
        tokens = Tokens.of(list(map(shown, examples)), teacher.tokenizer, encoder.shape.places)
        scores = said(encoder, tokens, device).numpy()[:, columns].max(1)
        return np.array(auc_and_precision(scores[known], positive[known]), np.float32)

    def row(title: str, examples: list[Example], heads: Sequence[str]) -> list[str]:
        alone = figures([each._replace(before=()) for each in examples], heads)
        context = any(each.before for each in examples)
        return [title, _cell(alone), _cell(figures(examples, heads)) if context else ""]

    written = sources.held_out("written")
    lines = [each for each in written if not each.before]
    foreign = [figures(sources.held_out(name), ["toxicity"]) for name in FOREIGN]
    rows = [
        *(row(game, sources.held_out(game), [game]) for game in GAMES),
        row("paper_dota", sources.held_out("paper_dota"), ["toxicity"]),
        row("dynahate", sources.held_out("dynahate"), ["hate"]),
        ["other languages, mean", _cell(np.nanmean(foreign, 0)), ""],
        row("ar/mlma, a new source", sources.held_out("languages/ar/mlma"), ["toxicity"]),
        row("written abuse", lines, ABUSE),
        row("written severe abuse", lines, SEVERE),
        row("written scams and prying", lines, SAFETY),
        row("written replies", [each for each in written if each.before], ABUSE),
    ]
    publish(run.work / "encoder.md", ["AUC / average precision", "alone", "in context"], rows)


def _cell(figures: Floats) -> str:
    return " / ".join(f"{each:.3f}" for each in figures)
