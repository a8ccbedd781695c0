"""A Hugging Face encoder, with the tokens that a separator adds."""

from typing import Any

import torch
import transformers

from stream_app.contract.errors import UserError
from stream_app.inference.proactive.encoding import ADDED_TOKENS, ContextEncoder, Layout
from stream_app.inference.proactive.torch_backend import quieten


class Encoder:
    def __init__(self, name: str, layout: Layout) -> None:
        quieten()
        self.name, self.layout = name, layout
        config = self._load(transformers.AutoConfig)
        self.tokenizer = tokenizer = self._load(transformers.AutoTokenizer)
        if None in (tokenizer.mask_token_id, tokenizer.pad_token_id):
            raise UserError(f"encoder: {name} is not a masked language model, such as BERT.")
        positions = getattr(config, "max_position_embeddings", layout.max_tokens)
        if layout.max_tokens > (limit := min(positions, tokenizer.model_max_length)):
            raise UserError(f"max_tokens: {name} reads at most {limit} tokens.")
        tokenizer.add_tokens(ADDED_TOKENS[layout.separator], special_tokens=True)
        self.pad_id: int = tokenizer.pad_token_id
        self.tokenizer_json: str = tokenizer.backend_tokenizer.to_str()
        self.context = ContextEncoder(self.tokenizer_json, layout)

    def language_model(self, seed: int) -> Any:
        return self._model(transformers.AutoModelForMaskedLM, seed)

    def classifier(self, seed: int) -> Any:
        return self._model(
            transformers.AutoModelForSequenceClassification,
            seed,
            id2label={0: "clean", 1: "toxic"},
            ignore_mismatched_sizes=True,
        )

    def _model(self, kind: Any, seed: int, **options: Any) -> Any:
        torch.manual_seed(seed)
        model = self._load(kind, dtype=torch.float32, **options)
        if len(self.tokenizer) > model.get_input_embeddings().num_embeddings:
            # The default starts every new token at one point, where senders look all alike.
            model.resize_token_embeddings(len(self.tokenizer), mean_resizing=False)
        return model

    def _load(self, kind: Any, **options: Any) -> Any:
        try:
            return kind.from_pretrained(self.name, trust_remote_code=False, **options)
        except (ImportError, OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(f"encoder: cannot load {self.name}: {cause}") from None
