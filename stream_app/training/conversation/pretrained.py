"""Running a Hugging Face model over many short texts."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoTokenizer

from stream_app.contract.errors import UserError
from stream_app.inference.batching import by_length
from stream_app.inference.proactive.torch_backend import quieten
from stream_app.training.loop import mixed_precision
from stream_app.training.recipes import Run


def load_pretrained(name: str, model_class: Any) -> tuple[Any, Any]:
    """The tokenizer and the model of a Hugging Face name or a folder."""
    quieten()
    try:
        return AutoTokenizer.from_pretrained(name), model_class.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot load {name}: {str(error).splitlines()[0]}") from None


@torch.no_grad()
def outputs(
    name: str,
    model_class: Any,
    texts: list[str],
    pick: Callable[[Any, torch.Tensor], torch.Tensor],
    run: Run,
) -> torch.Tensor:
    """A row for each text. `pick` takes a batch's output and attention mask, and gives its rows."""
    tokenizer, model = load_pretrained(name, model_class)
    model.to(run.device).eval()
    ids = tokenizer(texts, truncation=True)["input_ids"]
    batches = by_length([len(each) for each in ids], 2048)
    rows = []
    with mixed_precision(model.device):
        for number, batch in enumerate(batches):
            if number % 20 == 0:
                run.say(f"{name}: batch {number + 1} of {len(batches)}")
            inputs = tokenizer.pad({"input_ids": [ids[row] for row in batch]}, return_tensors="pt")
            inputs = inputs.to(model.device)
            rows.append(pick(model(**inputs), inputs["attention_mask"]).float().cpu())
    return torch.cat(rows)[torch.tensor([row for batch in batches for row in batch]).argsort()]
