import msgspec
import pytest

from stream_app.contract.verdicts import Verdict
from stream_app.moderation.loading import load_glossary
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.policies import load_policy
from stream_app.text.coverage import Coverage
from tests.support.judging import PHRASES, PhraseScorer, conversation

LANGUAGES = ["en", "ru", "de", "es", "ko", "pl", "tr", "zh"]


@pytest.fixture
def judge(tmp_path):
    def judge(
        text, before=(), policy="default", threshold=None, scorer=None, language=None, **fields
    ):
        if "=" in policy:
            (tmp_path / "studio.toml").write_text(policy, "utf-8")
            policy = str(tmp_path / "studio.toml")
        scorer = scorer or PhraseScorer(PHRASES, language=language)
        judge = Moderator(
            scorer,
            load_policy(policy, threshold),
            Coverage(["Latin", "Cyrillic", "Han", "Hangul"], LANGUAGES),
            load_glossary(),
            "m",
        )
        [verdict] = judge.judge([conversation(text, before, **fields)], 1)
        assert msgspec.json.decode(msgspec.json.encode(verdict), type=Verdict) == verdict
        return verdict

    return judge
