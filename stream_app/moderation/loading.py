"""Loading a model and a policy."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from stream_app.cores import cores
from stream_app.garbage import uncollected
from stream_app.inference.bundle import load_bundle
from stream_app.inference.scorers import load_scorer
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.policies import load_policy
from stream_app.text.coverage import Coverage
from stream_app.text.glossary import Glossary


@dataclass(frozen=True)
class ModeratorSettings:
    """`policy` is a shipped policy's name or a file's path. None means the shipped default."""

    model: Path | None = None
    policy: str | None = None
    tags: bool = False
    backend: str = "onnx"
    device: str = "cpu"
    # None takes one for each core.
    threads: int | None = None

    @property
    def can_fork(self) -> bool:
        """A model's thread pool or GPU does not survive a fork."""
        return self.threads == 1 and self.backend == "onnx"


@uncollected()
def load_moderator(settings: ModeratorSettings, *, brief: bool = False) -> Moderator:
    bundle = load_bundle(settings.model)
    manifest = bundle.manifest
    # A model without categories has nothing but its toxicity to be judged by.
    threshold = manifest.thresholds.get("toxicity", None if manifest.categories else 0.5)
    policy = load_policy(settings.policy, threshold)
    tag = None
    if settings.tags:
        from stream_app.inference.brar.tagger import load_tagger

        tag = load_tagger(bundle).tag
    threads = settings.threads or cores()
    scorer = load_scorer(bundle, settings.backend, settings.device, threads, brief=brief)
    coverage = Coverage(manifest.scripts, manifest.languages)
    return Moderator(scorer, policy, coverage, load_glossary(), bundle.version, tag)


def load_glossary() -> Glossary:
    paths = sorted(Path(__file__).with_name("glossary").glob("*.toml"))
    return Glossary({path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths})
