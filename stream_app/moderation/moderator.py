"""A model and a policy, loaded: what the stream, the HTTP route and `moderate` judge with."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from stream_app.contract.verdicts import Tag, Verdict
from stream_app.inference.bundle import load_bundle
from stream_app.inference.conversation.scorer import ConversationScorer
from stream_app.inference.fork import cores
from stream_app.inference.scorers import load_scorer
from stream_app.moderation.context import Utterance
from stream_app.moderation.policies import load_policy
from stream_app.policy.decision import Judge
from stream_app.text.scripts import Scripts


@dataclass(frozen=True)
class ModeratorSettings:
    """`policy` is a shipped policy's name or a file's path. None means the shipped default."""

    model: Path | None = None
    policy: str | None = None
    tags: bool = False
    backend: str = "onnx"
    device: str = "cpu"
    threads: int = 1

    @property
    def can_fork(self) -> bool:
        """A model's thread pool or GPU does not survive a fork."""
        return self.threads == 1 and self.backend == "onnx"


class Moderator:
    """Call it from one thread at a time. `model` and `policy` are the versions in its verdicts."""

    def __init__(
        self, judge: Judge, tag: Callable[[list[str]], list[list[Tag]]] | None = None
    ) -> None:
        self.model = judge.model
        self.policy = judge.policy.version
        self._judge = judge
        self._tag = tag

    def judge(self, utterances: Sequence[Utterance], judged_at: int) -> list[Verdict]:
        """One verdict each, in order. A verdict never depends on what it is batched with."""
        verdicts = self._judge.judge(utterances, judged_at)
        if self._tag and verdicts:
            texts = [utterance.event.text for utterance in utterances]
            for verdict, tags in zip(verdicts, self._tag(texts), strict=True):
                verdict["tags"] = tags
        return verdicts


def load_moderator(settings: ModeratorSettings, *, helper: bool = False) -> Moderator:
    """With `helper`, large batches use a second core where that pays. No thread may run yet."""
    bundle = load_bundle(settings.model)
    manifest = bundle.manifest
    # A model without categories has nothing but its toxicity to be judged by.
    threshold = manifest.thresholds.get("toxicity", None if manifest.categories else 0.5)
    policy = load_policy(settings.policy, threshold)
    tag = None
    if settings.tags:
        from stream_app.inference.brar.tagger import load_tagger

        tag = load_tagger(bundle).tag
    scorer = load_scorer(bundle, settings.backend, settings.device, settings.threads)
    if helper and settings.can_fork and cores() > 1 and isinstance(scorer, ConversationScorer):
        scorer.start_helper()
    return Moderator(Judge(scorer, policy, Scripts(manifest.scripts), bundle.version), tag)
