import pytest

from stream_app.chatlogs.chatlog import LogOptions
from stream_app.chatlogs.labelled import read_labelled
from stream_app.contract.errors import UserError

HEADER = "message_id,match_id,player_id,sent_at,text,label\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "log").write_text(content, "utf-8")
        return read_labelled(tmp_path / "log", LogOptions())

    return read


def test_lines_come_in_time_order_with_unlabelled_ones_as_context(read):
    log = read(HEADER + "c,m,p,30,third,1.0\na,m,p,10,first,FALSE\nb,m,q,20,second,\n")
    assert [(each.number, each.toxic) for each in log.examples] == [(3, False), (2, True)]
    assert [line.text for line in log.examples[1].utterance.context] == ["first", "second"]


def test_a_message_that_stands_twice_counts_once(read):
    log = read(HEADER + "a,m,p,1,hi,\nb,m,p,2,ez,1\nb,m,p,2,ez,1\na,m,p,1,hi,0\n")
    assert [len(each.utterance.context) for each in log.examples] == [0, 1]


def test_json_values_and_bad_rows(read):
    ids = '"match_id": 1, "player_id": 2, "text": "a"'
    log = read(
        f'{{{ids}, "label": true, "category": ["Hate", "self-harm incitement"]}}\n'
        f'{{{ids}, "label": 0, "context_dependent": false}}\n'
        "{broken\n"
    )
    assert [(each.categories, each.context_dependent) for each in log.examples] == [
        (("hate", "self_harm_incitement"), None),
        ((), False),
    ]
    assert [row.number for row in log.bad_rows] == [3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("match_id,player_id,text\nm,p,hi\n", "no column for label"),
        (HEADER, "no rows"),
        (HEADER + "a,m,p,1,hi,\n", "every label is empty"),
        (HEADER + "a,m,p,1,hi,1\nb,m,p,1,ho,\n", "all 1 labelled lines are toxic"),
        (HEADER + "a,m,p,1,hi,0\nb,m,p,1,ho,2\n", "row 3: label '2' is neither"),
        (HEADER + "a,m,p,1,hi,0\na,m,p,1,hi,1\n", "rows 2 and 3 label one message differently"),
    ],
)
def test_unusable_labels_are_refused(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)
