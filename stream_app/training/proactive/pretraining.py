"""Domain-adaptive pretraining: a masked language model of whole matches."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from stream_app.contract.utterances import Utterance
from stream_app.inference.proactive.encoding import ContextEncoder
from stream_app.inference.proactive.scorer import padded
from stream_app.inference.proactive.torch_backend import model_inputs
from stream_app.training.loop import Loop, Tensors, fingerprint, mixed_precision
from stream_app.training.masking import hide
from stream_app.training.proactive.encoder import Encoder
from stream_app.training.proactive.settings import Pretraining
from stream_app.training.recipes import Run


class Pretrained(NamedTuple):
    fingerprint: str
    weights: Tensors


def passages(match: Sequence[Utterance], context: ContextEncoder) -> Iterator[list[int]]:
    """Inputs that between them hold every line of a match, laid out as in fine-tuning."""
    end = len(match)
    while end:
        last = match[end - 1]
        yield from context.encode(last)
        end -= 1
        used = context.share(last.event.text)
        # Skip the lines that this input holds whole. Another team's private line is not one.
        for line in reversed(last.context):
            used += context.share(line.text)
            if used > 1 or not end or match[end - 1].event.message_id != line.message_id:
                break
            end -= 1


def pretrain(
    encoder: Encoder, matches: Sequence[Sequence[Utterance]], settings: Pretraining, run: Run
) -> Pretrained:
    layout = encoder.layout.model_copy(update={"scope": "everyone", "judged_first": False})
    context = ContextEncoder(encoder.tokenizer_json, layout)
    inputs = [ids for match in matches for ids in passages(match, context)]
    title = f"Pretraining with the {layout.separator} separator"
    run.say(f"{title}: {len(matches):,} matches, {sum(map(len, inputs)):,} tokens")
    model = encoder.language_model(settings.seed).to(run.device)
    masked_loss = _MaskedLoss(model, encoder, settings.masked_share)
    name = fingerprint(encoder.name, settings, inputs)
    Loop(
        title,
        model,
        torch.optim.AdamW(model.parameters(), settings.learning_rate, fused=True),
        lambda batch: masked_loss([inputs[index] for index in batch]),
        run.work / f"pretraining-{name}.safetensors",
        run.say,
    ).run(
        [len(ids) for ids in inputs],
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        seed=settings.seed,
    )
    return Pretrained(name, model.base_model.cpu().state_dict())


class _MaskedLoss:
    def __init__(self, model: Any, encoder: Encoder, share: float) -> None:
        self._model, self._tokenizer, self._share = model, encoder.tokenizer, share
        self._pad_id = encoder.pad_id
        frame = encoder.tokenizer("")["input_ids"]
        self._never_chosen = torch.tensor([*frame, encoder.pad_id], device=model.device)
        self._chosen = torch.empty(0)
        model.base_model.register_forward_hook(self._keep_chosen)

    def __call__(self, inputs: list[list[int]]) -> torch.Tensor:
        batch = model_inputs(padded(inputs, self._pad_id), self._model.device)
        ids = batch["input_ids"]
        eligible, mask = ~torch.isin(ids, self._never_chosen), self._tokenizer.mask_token_id
        vocabulary = range(len(self._tokenizer))
        batch["input_ids"], self._chosen = hide(ids, eligible, mask, vocabulary, self._share)
        with mixed_precision(ids.device):
            logits = self._model(**batch).logits[0]
        # Left in bfloat16: in float32 this line took 40% of a small encoder's step on a CPU.
        losses = torch.nn.functional.cross_entropy(logits, ids[self._chosen], reduction="none")
        return losses.float().sum() / max(1, len(losses))

    def _keep_chosen(self, module: Any, arguments: Any, output: Any) -> None:
        """Logits over the vocabulary cost more than a small encoder, so skip the unused ones."""
        output.last_hidden_state = output.last_hidden_state[self._chosen][None]
