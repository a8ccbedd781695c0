import subprocess
import sys

import duckdb
import pandas as pd
import pytest

from matchwarden import Moderator, UserError, Verdict
from stream_app.contract import verdicts as contract


@pytest.fixture(scope="module")
def moderator():
    return Moderator()


def test_strings_stand_alone_and_events_have_context(moderator):
    assert [v["toxic"] for v in moderator.moderate(["gg ez", "gg ez", "you idiot"])] == [0, 0, 1]
    ids = {"match_id": 1, "player_id": 2, "sent_at": "2026-03-04T18:00:00Z"}
    events = [{**ids, "message_id": number, "text": "gg ez"} for number in range(2)]
    assert [verdict["offences"] for verdict in moderator.moderate(events)] == [[], ["taunt"]]
    assert moderator.moderate([]) == moderator.names([]) == []


def test_names_follow_the_games_rules(tmp_path):
    (tmp_path / "p.toml").write_text('games.go = { extends = "mature", terms.deny = ["otter"] }')
    moderator = Moderator(tmp_path / "p.toml")
    names = ["QuietOtter7", "ShitHappens", "HitlerFan"]
    assert [each["allowed"] for each in moderator.names(names)] == [1, 0, 0]
    verdicts = moderator.names(names, game="go")
    assert [each["reasons"] for each in verdicts] == [["denied_term"], [], ["hate"]]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [("hi", "Give a list"), ([7], "Item 0 should be"), ([{}], "Item 0: message_id")],
)
def test_a_mistake_names_its_cause(moderator, lines, cause):
    with pytest.raises(UserError, match=cause):
        moderator.moderate(lines)


def test_a_conversation_is_one_match(moderator):
    verdicts = moderator.conversation([("ana", "gg ez"), ("bo", "gg ez"), ("ana", "gg ez")])
    assert [verdict["toxic"] for verdict in verdicts] == [False, False, True]


def test_each_row_of_a_data_frame_gets_its_verdict_in_order(moderator):
    frame = pd.DataFrame(
        {
            "Match": [1, 1, 1, 1],
            "steam": [76561198000000001] * 4,
            "team": [1, None, 1, 1],
            "time": pd.date_range("2026-03-04", periods=4, freq="5s", tz="Europe/Paris"),
            "said": ["gg ez", None, "gg ez", "you idiot"],
        },
        index=[9, 3, 3, 1],
    )
    for table in (frame, duckdb.sql("SELECT * FROM frame")):
        verdicts = moderator.moderate(table, columns={"text": "said", "player_id": "steam"})
        assert [verdict["offences"] for verdict in verdicts] == [[], [], ["taunt"], ["insult"]]
        assert (verdicts[0]["player_id"], verdicts[0]["sent_at"]) == (
            "76561198000000001",
            1772578800000,
        )
    alone = moderator.moderate(frame[["said"]].rename(columns={"said": "text"}))
    assert [verdict["toxic"] for verdict in alone] == [False, False, False, True]
    assert len(moderator.moderate(frame.said.dropna())) == 3
    with pytest.raises(UserError, match=r"no column for text.*columns="):
        moderator.moderate(frame)


def test_the_type_of_a_verdict_names_the_contract_s_fields():
    fields = {"kind", *contract.Verdict.__struct_fields__} - {"tags", "erased"}
    assert set(Verdict.__annotations__) == fields


def test_judging_needs_neither_torch_nor_a_kafka_client():
    code = "import sys, matchwarden; matchwarden.Moderator().moderate(['gg']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "onnxruntime" in loaded and not {"torch", "aiokafka", "faust", "pyarrow"} & set(loaded)
