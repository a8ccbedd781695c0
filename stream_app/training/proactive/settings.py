"""What the recipes of this method can set."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from stream_app.inference.proactive.encoding import Layout, Scope, Separator
from stream_app.training.masking import MASKED_SHARE
from stream_app.training.recipes import Settings


class Pretraining(Settings, frozen=True):
    # Read unless --unlabelled or --log names a log.
    corpus: str | list[str] = "dota_unlabelled"
    # 0 skips pretraining, and a fraction reads that share of the matches once.
    epochs: NonNegativeFloat = 10
    learning_rate: PositiveFloat = 5e-5
    batch_size: PositiveInt = 32
    masked_share: float = Field(default=MASKED_SHARE, gt=0, lt=1)
    # Apart from the recipe's seed, so that runs can share one pretraining.
    seed: int = 0


class Finetuning(Settings, frozen=True):
    # Read unless --log names a log.
    corpus: str = "paper_dota"
    epochs: PositiveFloat = 4
    learning_rate: PositiveFloat = 1e-5
    batch_size: PositiveInt = 32
    # A toxic line's weight in the loss, where a clean one has 1.
    toxic_weight: Literal["balanced"] | PositiveFloat = "balanced"
    # Clipping shrinks the batches that hold a toxic line, and so undoes much of that weight.
    clip_gradients: bool = True


class Costs(Settings, frozen=True):
    false_alarm: PositiveFloat = 1
    miss: PositiveFloat = 1

    @property
    def threshold(self) -> float:
        """The probability from which flagging a line costs less than letting it pass."""
        return self.false_alarm / (self.false_alarm + self.miss)


class Method(Settings, frozen=True):
    """What one model and a grid of them have in common."""

    # A Hugging Face model's name, or a folder.
    encoder: str
    max_tokens: int = Field(default=128, ge=16)
    normalise: bool = True
    seed: int = 0
    # Matches are dealt into folds: one for testing, one as dev, and the rest for training.
    folds: int = Field(default=5, ge=3)
    pretraining: Pretraining = Pretraining()
    finetuning: Finetuning = Finetuning()
    costs: Costs = Costs()

    def layout(self, scope: Scope, separator: Separator, judged_first: bool = False) -> Layout:
        return Layout(
            scope=scope,
            separator=separator,
            max_tokens=self.max_tokens,
            normalise=self.normalise,
            judged_first=judged_first,
        )
