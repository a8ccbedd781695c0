"""What the tagger's recipes can set."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from stream_app.training.recipes import Settings


class Parts(Settings, frozen=True):
    # Off leaves the word vectors random.
    fasttext: bool = True
    bilstm: bool = True
    attention: bool = True
    forcing: bool = True
    crf: bool = True
    # Not in the paper: the weight of label forcing is learned, and in training a word's
    # frequencies leave out the occurrence at hand, so that the network meets unseen words.
    learned_forcing: bool = True


class Method(Settings, frozen=True):
    seed: int = 0
    # Words counted once each in the tag frequencies: CONDA's when training on it, or a file.
    lexicon: bool | Path = True
    dimensions: PositiveInt = 50
    buckets: PositiveInt = 8192
    units: PositiveInt = 5
    # What the tag frequencies are multiplied by, or what a learned weight starts from.
    forcing_weight: PositiveFloat = 1
    # Whether the word vectors go on learning with the network.
    tuned_vectors: bool = False
    optimizer: Literal["adam", "sgd"] = "adam"
    learning_rate: PositiveFloat = 0.03
    weight_decay: NonNegativeFloat = 0
    epochs: PositiveFloat = 2
    batch_size: PositiveInt = 32
