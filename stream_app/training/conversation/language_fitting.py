"""The `languages` method: gives a bundle the model that tells which language a line is in."""

import random
from collections import defaultdict
from functools import cache, partial
from itertools import accumulate, chain

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from safetensors.torch import save
from torch.nn import functional

from stream_app.inference.bundle import extend_bundle, load_bundle
from stream_app.inference.conversation.encoding import Words, spelling_rows, words_of
from stream_app.inference.conversation.languages import lettered
from stream_app.inference.conversation.layout import LANGUAGE_WEIGHTS
from stream_app.training.examples.dictionaries import COVERED, LISTED, common_words
from stream_app.training.examples.foreign import FOREIGN
from stream_app.training.examples.noise import noisy, transliterated
from stream_app.training.examples.sources import SOURCES, Sources
from stream_app.training.examples.written import uncovered
from stream_app.training.recipes import Run, Settings

# How many lines a language has, beside a covered one. An ambiguous line then counts as covered.
_SHARES = {"en": 6.0, "ru": 1.5}
_UNCOVERED_SHARE = 0.4
_ENGLISH_GAMES = ("lol", "conda")
_BATCH = 512


class Recipe(Settings, frozen=True):
    seed: NonNegativeInt
    rows: PositiveInt
    width: PositiveInt
    # Lines that are drawn for each covered language.
    lines: PositiveInt
    learning_rate: PositiveFloat


def train(recipe: Recipe, run: Run) -> None:
    data, start, rng = run.corpora(), load_bundle(run.model), random.Random(recipe.seed)
    run.say("drawing the lines")
    pools = _pools(Sources(data), recipe.lines // 4, rng)
    languages = sorted({*pools, *LISTED})
    drawn = [
        (words, number)
        for number, language in enumerate(languages)
        for words in _lines(language, pools, recipe.lines, rng)
    ]
    rng.shuffle(drawn)
    run.say(f"learning {len(languages)} languages from {len(drawn):,} lines")
    torch.manual_seed(recipe.seed)
    weights = save(_fitted(drawn, len(languages), recipe), {"languages": " ".join(languages)})
    bundle = extend_bundle(start, run.out, {LANGUAGE_WEIGHTS: weights})
    run.say(f"wrote {bundle.version} to {run.out}")


def _pools(sources: Sources, most: int, rng: random.Random) -> dict[str, list[list[Words]]]:
    """Each language's lines, apart by their source."""
    pools: dict[str, list[list[Words]]] = defaultdict(list)
    named = {name: sources.taught(name) for name in SOURCES}
    for name, rows in (named | {"uncovered": [r for r in uncovered() if not r.dev]}).items():
        texts = defaultdict(list)
        for row in rows:
            if name in _ENGLISH_GAMES and row.text.isascii():
                texts["en"].append(row.text)
            elif name == "dota_unlabelled" and "а" <= row.text[:1] <= "я":
                texts["ru"].append(row.text)
            elif row.language:
                texts[row.language].append(row.text)
        for language, some in texts.items():
            drawn = rng.sample(some, min(most, len(some)))
            if lines := list(
                filter(None, (lettered(sources.words(t, name in FOREIGN)) for t in drawn))
            ):
                # Chat counts for more than tweets and subtitles.
                chatty = name in ("written", "twitch", "dota_unlabelled", *_ENGLISH_GAMES)
                pools[language] += [lines] * (2 if chatty else 1)
    return pools


def _lines(
    language: str, pools: dict[str, list[list[Words]]], count: int, rng: random.Random
) -> list[Words]:
    dictionary = [lettered(words_of(word)) for word in common_words(language, count // 2)]
    zipf = list(accumulate(1 / (rank + 5) for rank in range(len(dictionary))))
    own, english = pools.get(language, []), pools.get("en", [])
    listed = 0.2 if language in COVERED else 0.75
    lines = []
    share = _SHARES.get(language, 1 if language in COVERED else _UNCOVERED_SHARE)
    for _ in range(round(count * share * (1 if dictionary or language in COVERED else 0.3))):
        if dictionary and (not own or rng.random() < listed):
            words = tuple(chain(*rng.choices(dictionary, cum_weights=zipf, k=rng.randint(1, 9))))
        elif own:
            words = rng.choice(rng.choice(own))
            start = rng.randrange(len(words)) if rng.random() < 0.4 else 0
            words = words[start : start + rng.randint(2, 20)]
        else:
            continue
        if language == "ru" and rng.random() < 0.25:
            words = tuple(transliterated(" ".join(words), rng).split())
        if words and rng.random() < 0.3:
            words = lettered(noisy(words, rng))
        if english and len(words) > 2 and rng.random() < 0.2:
            # Players of every language use English words of the game.
            words = (*words, rng.choice(rng.choice(rng.choice(english))))
        lines.append(words)
    return list(filter(None, lines))


def _fitted(
    drawn: list[tuple[Words, int]], languages: int, recipe: Recipe
) -> dict[str, torch.Tensor]:
    table = torch.nn.EmbeddingBag(recipe.rows, recipe.width, mode="sum", sparse=True)
    torch.nn.init.zeros_(table.weight)
    head = torch.nn.Linear(recipe.width, languages)
    optimizers = [
        torch.optim.SparseAdam(list(table.parameters()), recipe.learning_rate),
        torch.optim.Adam(head.parameters(), recipe.learning_rate / 3),
    ]
    rows_of = cache(partial(spelling_rows, rows=recipe.rows))
    for start in range(0, len(drawn), _BATCH):
        lines, labels = zip(*drawn[start : start + _BATCH], strict=True)
        grams = [rows_of(word) for words in lines for word in words]
        sizes, lengths = (np.array(list(map(len, each))) for each in (grams, lines))
        # The same sums as `Languages` takes.
        weights = np.repeat((sizes * np.repeat(lengths, lengths)) ** -0.5, sizes)
        offsets = (sizes.cumsum() - sizes)[lengths.cumsum() - lengths]
        rows = torch.from_numpy(np.fromiter(chain(*grams), np.int64))
        thinned = functional.dropout(torch.from_numpy(weights).float(), 0.3)
        logits = head(table(rows, torch.from_numpy(offsets), thinned))
        functional.cross_entropy(logits, torch.tensor(labels)).backward()
        for optimizer in optimizers:
            [group] = optimizer.param_groups
            group["lr"] = optimizer.defaults["lr"] * (1 - start / len(drawn))
            optimizer.step()
            optimizer.zero_grad()
    return {"spellings": table.weight.data.half(), **head.state_dict()}
