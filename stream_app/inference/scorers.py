"""From a bundle to its scorer."""

from importlib import import_module

from stream_app.contract.errors import UserError
from stream_app.contract.scores import Scorer, WordScorer
from stream_app.inference.bundle import Bundle
from stream_app.inference.extras import train_extra

BACKENDS = ("onnx", "torch")

# Each module has `load(bundle, device, threads) -> Scorer`.
_MODULES = {
    ("conversation", "onnx"): "stream_app.inference.conversation.onnx_backend",
    ("conversation", "torch"): "stream_app.inference.conversation.torch_backend",
    ("proactive", "onnx"): "stream_app.inference.proactive.onnx_backend",
    ("proactive", "torch"): "stream_app.inference.proactive.torch_backend",
}


def load_scorer(
    bundle: Bundle,
    backend: str = "onnx",
    device: str = "cpu",
    threads: int = 1,
    *,
    brief: bool = False,
) -> Scorer:
    """For a `brief` run the encoder opens when a line needs it, which may be never."""
    if backend not in BACKENDS:
        raise UserError(f"Unknown backend {backend!r}. Choose {' or '.join(BACKENDS)}.")
    if backend == "onnx" and device != "cpu":
        raise UserError(f"--device {device} needs --backend torch. ONNX runs on the CPU.")
    family = bundle.manifest.family
    if (family, backend) not in _MODULES:
        raise UserError(
            f"The model in {bundle.path} is of the family {family!r}, "
            "which this release cannot score with."
        )
    with train_extra("--backend torch"):
        scorer: Scorer = import_module(_MODULES[family, backend]).load(bundle, device, threads)
    if not brief and isinstance(scorer, WordScorer):
        # The encoder reads every name, so it opens now, while its files are as they were checked.
        scorer.unfit(["name"])
    return scorer
