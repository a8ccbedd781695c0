"""Made-up corpora, and encoders small enough to train in a test."""

import csv
import random

from click.testing import CliRunner

from stream_app.cli.main import main
from stream_app.contract.events import Event
from stream_app.moderation.context import place_in_context

CLEAN = ["push mid now", "nice one", "ward the river", "good luck", "back to base", "иду на мид"]
TOXIC = ["you noob", "useless noob", "what a noob"]
TAGS = {"noob": "T", "useless": "T", "mid": "S", "push": "S", "ward": "D", "you": "P"}


def chat(matches=20):
    """(match, slot, text, toxic). Slot 0 is the one who insults."""
    rng = random.Random(0)
    for match in range(matches):
        for slot in (1, 0, 6, 0, 7, 1):
            yield match, slot, rng.choice(CLEAN if slot else TOXIC), slot == 0


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


def write_corpora(data):
    lines = list(chat())
    write_csv(
        data / "paper_dota/train.csv",
        "match_id slot label text",
        [(match, slot, "x" * toxic, text) for match, slot, text, toxic in lines],
    )
    write_csv(
        data / "dota_unlabelled/dota2_chat_messages_sample.csv",
        "match time slot text",
        [(match, index, slot, text) for index, (match, slot, text, _) in enumerate(lines)],
    )
    rows = [
        (index, match, text, index, slot, f"{slot}/{match // 2}", "OE"[toxic], _slots(text))
        for index, (match, slot, text, toxic) in enumerate(lines)
    ]
    header = "Id matchId utterance chatTime playerSlot playerId intentClass slotTokens"
    for part, share in {"train": rows[:90], "valid": rows[90:], "test": []}.items():
        write_csv(data / f"conda/CONDA_{part}.csv", header, share)
    write_csv(data / "conda/lexicon_refined_1209.csv", "C T", [("pudge", "noob"), ("", "scrub")])
    return data


def write_log(path, lines):
    return write_csv(
        path,
        "match_id player_id text label tags",
        [
            (match, f"{slot}/{match // 2}", text, int(toxic), " ".join(_named(text)))
            for match, slot, text, toxic in lines
        ],
    )


def _slots(text):
    return "".join(f"{word} ({TAGS.get(word, 'O')}), " for word in text.split())


def _named(text):
    return [f"{word}/{TAGS[word]}" for word in text.split() if word in TAGS]


def write_encoder(folder, family="bert", tokens=None):
    import torch
    import transformers

    tokenizer = getattr(transformers, f"{tokens or family.title()}Tokenizer")()
    tokenizer = tokenizer.train_new_from_iterator(
        [f" {text}." for text in CLEAN + TOXIC], 400, show_progress=False
    )
    tokenizer.model_max_length = 64
    tokenizer.save_pretrained(folder)
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        pad_token_id=tokenizer.pad_token_id,
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=80,
    )
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    return folder


def conversation(*lines):
    """The utterances of one match, from (player, team, text)."""
    kept = []
    return [
        place_in_context(
            Event(
                message_id=str(index),
                match_id="m",
                player_id=player,
                team=team,
                text=text,
                sent_at=1_700_000_000_000 + index,
            ),
            kept,
        )
        for index, (player, team, text) in enumerate(lines)
    ]


def run_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def table_of(output):
    """The rows of a Markdown table, each by its header."""
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]
