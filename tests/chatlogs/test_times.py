import pytest

from stream_app.chatlogs.times import TimeReader
from stream_app.contract.errors import UserError

MOMENT = 1_773_482_405_000  # 2026-03-14 10:00:05 UTC


@pytest.mark.parametrize(
    "spelling",
    [
        MOMENT,
        MOMENT // 1000,
        MOMENT * 1000,
        str(MOMENT * 10**6),
        "1773482405.0",
        "1.773482405E+12",
        "1,773,482,405,000",
        "2026-03-14T10:00:05Z",
        " 2026-03-14 10:00:05 ",
        "2026-03-14T15:30:05+0530",
        "2026-03-14 10:00:05 UTC",
        "2026/03/14 10:00:05",
        "20260314100005",
        "14/03/2026 10:00:05",
        "14.03.26 10:00:05",
        "3/14/2026 10:00:05 AM",
        "14-Mar-2026 10:00:05",
        "Sat, 14 Mar 2026 10:00:05 GMT",
        "Sat Mar 14 2026 11:00:05 GMT+0100 (Central European Standard Time)",
        "46095.416725d",
    ],
)
def test_spellings_of_a_moment(spelling):
    assert TimeReader().read(spelling) == MOMENT


@pytest.mark.parametrize(
    ("spelling", "milliseconds"),
    [
        (0, 0),
        ("-12.5", -12_500),
        ("−12,5", -12_500),
        ("1.234,5", 1_234_500),
        ("1,234.5", 1_234_500),
        ("12:34", 754_000),
        ("-0:30", -30_000),
        ("1:00:21.5", 3_621_500),
        ("12:00:21 AM", 21_000),
        ("1800000ms", 1_800_000),
        ("46095.4s", 46_095_400),
    ],
)
def test_spellings_of_a_match_clock(spelling, milliseconds):
    assert TimeReader().read(spelling) == milliseconds


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [
        ("03/04/2026 10:00", "--date-order"),
        ("1,234", "decimal or a thousands"),
        ("1.77348E+12", "rounded"),
        ("46095.4167", "spreadsheet's date"),
        ("2026-03-14 10:00 EST", "time zone"),
        ("1970-01-01T00:00:05Z", "before the year 2000"),
        (1_800_000, "milliseconds"),
        ("March 14", "not a date"),
        ("2026-02-30", "not a date"),
        (True, "not a date"),
        ("4 March 10:" + "2" * 60, "not a date"),
        (float("nan"), "neither"),
        (None, "empty"),
    ],
)
def test_a_doubtful_time_is_refused_with_its_cause(spelling, cause):
    with pytest.raises(UserError, match=cause):
        TimeReader().read(spelling)


def test_what_settles_a_doubt():
    april_3 = TimeReader().read("2026-04-03")
    assert TimeReader("dmy").read("03/04/2026") == TimeReader("mdy").read("04/03/2026") == april_3
    assert TimeReader().read("1,234", decimal_comma=True) == 1234
    times = TimeReader()
    times.read("03/31/2026")
    assert times.read("04/03/2026") == april_3
    with pytest.raises(UserError):
        times.read("31/03/2026")
    times.read("39999")
    assert times.read("40001") == 40_001_000
