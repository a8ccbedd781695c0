import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.chatlogs.chatlog import BadRow, LogOptions, Row, read_log
from stream_app.chatlogs.columns import parse_column
from stream_app.chatlogs.lines import MAX_LINE
from stream_app.contract.errors import UserError

START = 1_772_618_400_000  # 2026-03-04 10:00 UTC
HEADER = ["match_id", "player_id", "sent_at", "text"]
TEXTS = ["null", "NA", "007", "=1+1", "", " so, ", 'a "b"; c\td', "two\nlines", "привет 👏"]
ROWS = [["01", "76561198000000001", str(START + 1000 * n), text] for n, text in enumerate(TEXTS)]


def table(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue().encode()


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, extras=(), **options):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_log(path, LogOptions([*map(parse_column, columns)], **options), extras))

    return read


def values(rows, field):
    return [getattr(row.event, field) for row in rows if isinstance(row, Row)]


def faults(rows):
    return [str(row) for row in rows if isinstance(row, BadRow)]


def test_chat_and_ids_stay_text(read):
    rows = read(table())
    assert values(rows, "text") == TEXTS
    assert {(row.event.match_id, row.event.player_id) for row in rows} == {tuple(ROWS[0][:2])}


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def parquet():
    frame = pd.DataFrame(RECORDS).astype({"player_id": "int64", "sent_at": "int64"})
    return frame.assign(
        sent_at=pd.to_datetime(frame.sent_at, unit="ms").dt.as_unit("ns")
    ).to_parquet()


def workbook(rows=ROWS):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet()
    for row in (["Chat of the week"], [], HEADER, []):
        sheet.append(row)
    for match, player, time, text in rows:
        sheet.append(
            [
                match,
                player,
                datetime.fromtimestamp(int(time) / 1000, UTC).replace(tzinfo=None),
                text,
            ]
        )
        sheet.cell(sheet.max_row, 4).data_type = "s" if isinstance(text, str) else "n"
    book.save(file)
    return file.getvalue()


SAVED = {
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "byte-order mark and CRLF": b"\xef\xbb\xbf" + table(lineterminator="\r\n"),
    "old Mac line ends": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "headers as words": table([["Match ID ", "PLAYER_ID", "sentAt", "Text"], *ROWS]),
    "usual names": table([["match", "Sender", "timestamp", "utterance"], *ROWS]),
    "title": b"Chat\nExported by,ops\n,,,\n\n" + table(),
    "separator hint": b"sep=;\n" + table(delimiter=";"),
    "empty rows": table([HEADER, [], *ROWS[:2], [""] * 4, ["  "], *ROWS[2:], [""] * 4]),
    "an empty last column": table([[*row, ""] for row in (HEADER, *ROWS)]),
    "joined files": table([HEADER, *ROWS[:3], HEADER, *ROWS[3:]]),
    "gzip": gzip.compress(table()),
    "a JSON array": json.dumps(RECORDS),
    "an indented array": json.dumps(RECORDS, indent=2),
    "an object with a list": json.dumps({"players": [{"id": 1}], "messages": RECORDS}, indent=1),
    "a match on one line": json.dumps(
        {"match_id": "01", "chat": [dict(zip(HEADER[1:], row[1:], strict=True)) for row in ROWS]}
    ),
    "Parquet": parquet(),
    "a workbook": workbook(),
    "JSON Lines": "\n\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_events(read, form):
    assert [row.event for row in read(SAVED[form])] == [row.event for row in read(table())]


def test_a_spreadsheet_s_numbers_are_text_again_unless_it_rounded_them(read):
    rows = read(workbook([[1, 7, START, 42], [1, 76561198000000001, START, "hi"]]))
    assert (values(rows, "player_id"), values(rows, "text")) == (["7"], ["42"])
    assert "row 6: player_id" in faults(rows)[0] and "rounded" in faults(rows)[0]


def test_rows_are_counted_as_a_data_frame_counts_them(read):
    content = "player,text\na,one\n\n,\nplayer,text\nb,two\n"
    texts = pd.read_csv(io.StringIO(content)).text
    for row in read(content, "match_id={row}", start=START):
        assert texts[int(row.event.match_id) - 1] == row.event.text


@pytest.mark.parametrize("separator", "\t|,")
def test_a_quote_that_the_next_row_closes_charges_nobody_wrongly(read, separator):
    content = 'match;player;text\nm;a;"brb\nm;b;mine is 27"\nm;c;gg\n'.replace(";", separator)
    lost, kept = read(content, start=START)
    assert (lost.rows, "--quoting none" in lost.reason, kept.event.text) == (2, True, "gg")
    assert values(read(content, start=START, quoting="none"), "player_id") == ["a", "b", "c"]


def test_a_file_that_has_shown_a_bare_quote_quotes_nothing(read):
    content = 'match\tplayer\ttext\nm\ta\t"nice" shot\nm\tb\t"so\nm\tc\t27"\nm\td\t"gg"\n'
    assert values(read(content, start=START), "text") == ['"nice" shot', '"so', '27"', '"gg"']


def test_backslash_escapes_are_named_and_read(read):
    content = (
        'match,player,text\n"m","a","say \\"hi\\", \\\\o/"\n"m",\\N,"x"\nm,b,two\\\nlines\\n\n'
    )
    assert "--quoting backslash" in faults(read(content, start=START))[0]
    rows = read(content, start=START, quoting="backslash")
    assert values(rows, "text") == ['say "hi", \\o/', "two\nlines\n"]
    assert faults(rows)[0].startswith("row 3: player_id")


def test_a_column_can_reach_into_json_in_a_string_and_beside_a_list(read):
    lines = [{"payload": json.dumps({"by": 5, "said": "hi"})}]
    content = json.dumps({"room": {"id": 9}, "records": lines}, indent=1)
    columns = ("match_id=room.id", "player_id=payload.by", "text=payload.said")
    ((_, event, _),) = read(content, *columns, start=START)
    assert (event.match_id, event.player_id, event.text) == ("9", "5", "hi")


def test_spaces_after_separators_are_not_part_of_the_values(read):
    (row,) = read('match, player, text\n1, ana , "well, hello"\n', start=START)
    assert (row.event.player_id, row.event.text) == ("ana", "well, hello")


def test_text_of_several_lines_is_one_row(read):
    texts = ["a\rm,p,forged", "one\nso, well, yes\nand, no, maybe"]
    rows = read(
        'match,player,text\nm,p,bare\rreturn\nm,p,"{}"\nm,p,"{}"\n'.format(*texts), start=START
    )
    assert values(rows, "text") == ["bare\rreturn", *texts]


def test_a_quote_in_a_tab_separated_file_can_be_only_a_character(read):
    rows = read('match\tplayer\ttext\n1\ta\t"gg" he said\n1\ta\t"what\n1\ta\tok\n', start=START)
    assert values(rows, "text") == ['"gg" he said', '"what', "ok"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text(st.sampled_from('a ,;"\t\r\n\\é\x85\0'), max_size=6), max_size=5))
def test_any_text_survives_csv(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [HEADER, *(["m", "p", START, text] for text in texts)]
    path.write_bytes(table(rows, lineterminator="\r\n"))
    assert [row.event.text for row in read_log(path, LogOptions())] == texts


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"m,p,1,one,two", "the header has 4 cells and this row 5"),
        (b"m,p", "the header has 4 cells and this row 2"),
        (b'm,p,1,"never closed', "quote"),
        (b'm,p,1,"stray\nm,q,1,swallowed\nm,r,1,stray"', "takes in the rows up to 5"),
        (b"m,,1,hi", "player_id"),
        (b"m,7.65612E+16,1,hi", "rounded by a spreadsheet"),
        (b"m,p,soon,hi", "sent_at 'soon'"),
        (b"m,p,,hi", "sent_at is empty"),
        (b"m,p,1,caf\xe9", "--encoding"),
        (b"m,p,1," + b"x" * 10_001, "10000 characters"),
        (b"m,p,1," + b"x" * 2 * MAX_LINE, "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_csv_row_is_reported_and_its_neighbours_are_kept(read, row, cause):
    lines = [b"match,player,time,text", b"m,p,0,before", row, b"m,p,2,after", b'm,p,3,"la,st"']
    rows = read(b"\n".join(lines), start=START)
    assert values(rows, "text") == ["before", "after", "la,st"]
    (fault,) = faults(rows)
    assert fault.startswith("row 3: ") and cause in fault


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"match": 1,', "not JSON"),
        ("[1]", "not a JSON object"),
        ('{"a":' * 5000, "not JSON"),
        ('{"match": 1, "player": 1, "text": "\\ud800"}', "not JSON"),
        ('{"match": 1, "player": 1, "text": null}', "text"),
        ('{"match": 1, "player": 1.5, "text": ""}', "player_id"),
        ('{"match": 1, "text": ""}', "player_id"),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("place", [0, 1])
def test_a_bad_json_row_is_reported_and_its_neighbours_are_kept(read, line, cause, place):
    lines = [json.dumps({"match": 1, "player": 2**70, "text": "hi"})] * 2
    lines.insert(place, line)
    rows = read("\n".join(lines), start=START)
    assert values(rows, "player_id") == [str(2**70)] * 2
    (fault,) = faults(rows)
    assert fault.startswith(f"row {place + 1}: ") and cause in fault


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("Title\nmatch,time,slot,text\n1,2,3,hi\n", "row 2: .*'player_id={match}:{slot}'"),
        ("index,message\n1,hi\n", "{row}"),
        ("match,player,time,text\n" + "1,a,-12.5,hi\n" * 50, "row 2: .*match clock.*--start"),
        ("match,player,text\n1,a,hi\n", "no sent_at.*--start"),
        ("match,player,date,time,text\n", "'sent_at={date} {time}'"),
        ("match,player,text,text\n", "2 columns"),
        ("match,player,time,text\n1,a,03/04/2026 10:00,hi\n", "--date-order"),
        ('{"match": 1, "text": "hi"}\n' * 50, "row 1: no column for player_id"),
        ('[\n {"text": "hi"}\n', "not valid JSON"),
        ('{"a": [{"x": 1}], "b": [{"y": 1}]}', "the lists a, b"),
        (
            '{"match": 1, "author": {"id": 5}, "text": "", "ts": 1772618400}',
            "object with the keys 'id'.*author.KEY",
        ),
        ("match,player,said_at,text\n1,a,1772618400,hi\n", "sent_at=said_at or --start"),
        ('key\t{"text": "hi", "a": 1}\n' * 3, "a prefix before each line's JSON"),
        (
            "[10:00] server: up\n[10:01] <ana> hi, all\n[10:02] <bo> yo\n",
            "not CSV, JSON.*no header",
        ),
        (b"PAR1 and no more", "as Parquet"),
        (b"PK\x03\x04 and no more", "as a spreadsheet"),
        (table().decode().encode("utf-16"), "--encoding"),
        (gzip.compress(table())[:-12], "cannot read .* from row"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_gets_one_error_with_the_remedy(read, content, remedy):
    with pytest.raises(UserError, match=remedy):
        read(content)


def test_another_encoding_is_read_when_named(read):
    content = table().decode().encode("utf-16")
    assert values(read(content, encoding="utf-16"), "text") == TEXTS


def test_columns_take_headers_templates_constants_and_translations(read):
    rows = read(
        "Lobby No,slot,said,intent\n7,4,hi,E\n7,5.0,yo,O\n7,,who,O\n",
        "match_id=lobby no",
        "player_id={Lobby No}:{slot}%",
        "message_id={row}",
        "text=said",
        "game:=dota2",
        "team=slot[0..4=radiant,5=dire]",
        "label=intent[e=1,I=1,*=0]",
        extras=("label", "category"),
        start=START,
    )
    assert values(rows, "player_id") == ["7:4%", "7:5.0%"]
    assert values(rows, "message_id") == ["1", "2"]
    assert values(rows, "team") == ["radiant", "dire"]
    assert values(rows, "game") == ["dota2"] * 2
    assert [row.extras for row in rows[:2]] == [{"label": "1"}, {"label": "0"}]
    assert "row 4: player_id" in faults(rows)[0]


def test_a_column_can_reach_into_a_json_object(read):
    line = json.dumps({"match": 1, "sender": {"steam": {"id": 5}}, "text": "hi"})
    assert values(read(line, "player_id=sender.steam.id", start=START), "player_id") == ["5"]


@pytest.mark.parametrize("column", ["text", "text=", "txet=a", "team=slot[a,b=c]", "game=dota2"])
def test_a_mistaken_column_is_refused(read, column):
    with pytest.raises(UserError):
        read(table(), column)


def test_start_anchors_clocks_and_leaves_dates_alone(read):
    content = "match,player,time,text\n1,a,-1.5,x\n1,a,01:00,x\n1,a,2026-03-04T11:00Z,x\n"
    times = values(read(content, start=START), "sent_at")
    assert [time - START for time in times] == [-1500, 60_000, 3_600_000]


def test_sorting_is_by_time_and_then_by_place(read):
    content = "match,player,time,text,label\n1,a,9,c,1\n1,a,2,b,0\n1,a,?,x,\n1,a,2,a,\n"
    rows = read(content, start=START, sort=True, extras=["label"])
    assert [row.number for row in rows] == [4, 3, 5, 2]
    assert values(rows, "text") == ["b", "a", "c"]
    assert rows[-1].extras == {"label": "1"}


def test_derived_ids_depend_only_on_what_the_rows_say(read):
    lines = [f"1,a,{n // 4},{'gg' if n % 2 else 'wp'}\n" for n in range(40)]

    def ids(lines, **options):
        rows = read("".join(["match,player,time,text\n", *lines]), **{"start": START, **options})
        return {(row.event.message_id, row.event.text) for row in rows}

    whole = ids(lines)
    assert len({message_id for message_id, _ in whole}) == 40
    assert ids(random.Random(1).sample(lines, 40), sort=True, start=START + 5) == whole
    assert ids(lines[:24]) | ids(lines[12:]) == whole


def test_derived_ids_never_change(read):
    rows = read("match,player,time,text\n1,a,2,café gg\n1,a,2, cafe\u0301  gg\n", start=START)
    assert values(rows, "message_id") == ["e41a655aa8abee5a77048c97", "e41a655aa8abee5a77048c97-1"]
