"""The ways in which logs spell a time."""

import re
from datetime import UTC, datetime, timedelta
from typing import Literal

from stream_app.chatlogs.columns import OptionNeededError
from stream_app.contract.errors import UserError

# `ymd` takes no date whose year comes last.
DateOrder = Literal["dmy", "mdy", "ymd"]

# Smaller times are match clocks, and larger ones are since the epoch.
MAX_CLOCK_MS = 7 * 24 * 3_600_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)
_YEAR_2000 = 946_684_800
_NUMBER = re.compile(r"[+-]?\d{1,20}(\.\d*)?")
_EXPONENT = re.compile(r"[+-]?\d(?:\.(\d+))?[eE][+-]?\d\d?")
_WITH_UNIT = re.compile(r"([+-]?\d{1,20}(?:[.,]\d*)?) ?(ms|s|d)")
_CLOCK = re.compile(r"(-?)(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_COMMA_DECIMAL = re.compile(r"-?(\d{1,20}|\d{1,3}([. ]\d{3}){1,6}),\d+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([, ]\d{3}){1,6}(\.\d+)?")
_COMPACT_DATE = re.compile(r"20\d{12}")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./+-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
# dateutil reads GMT+1 as POSIX does, an hour behind, and not as people mean it.
_ZONE_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\([A-Za-z ]+\)$")


class TimeReader:
    """Reads one log's times as milliseconds, of a match clock or since the epoch.

    A time with no offset is UTC. The first date that shows whether the day or the month comes
    first decides it for the rest.
    """

    def __init__(self, date_order: DateOrder | None = None) -> None:
        self._date_order = date_order
        self._has_clocks = False

    def read(self, value: object, *, decimal_comma: bool = False) -> int:
        try:
            if type(value) is int or type(value) is float:
                return self._from_bare(value)
            if type(value) is str and len(value) < 100:
                if _NUMBER.fullmatch(value) and not _COMPACT_DATE.fullmatch(value):
                    return self._from_bare(float(value))
                return self._from_text(" ".join(value.split()).replace("−", "-"), decimal_comma)
        except (ValueError, ArithmeticError):
            pass
        if value is None or value == "":
            raise UserError("sent_at is empty")
        raise UserError(f"sent_at {str(value)[:40]!r} is not a date, an epoch time or a clock")

    def _from_bare(self, number: float) -> int:
        # These are the years 2009 to 2036 in a spreadsheet, and no match starts 11 hours in.
        if not self._has_clocks and 40_000 < number < 50_000:
            raise OptionNeededError(
                f"sent_at {number} could be a spreadsheet's date or a clock in seconds: "
                "add --column 'sent_at={HEADER}d' or --column 'sent_at={HEADER}s'"
            )
        self._has_clocks |= number < _YEAR_2000
        return _from_number(number)

    def _from_text(self, text: str, decimal_comma: bool) -> int:
        if text[4:5] == "-":
            try:
                return _since_epoch(datetime.fromisoformat(text))
            except ValueError:
                return self._from_date(text)
        if clock := _CLOCK.fullmatch(text):
            minutes = int(clock[2] or 0) * 60 + int(clock[3])
            seconds = minutes * 60 + float(clock[4].replace(",", "."))
            return _from_number(-seconds if clock[1] else seconds)
        if unit := _WITH_UNIT.fullmatch(text):
            number = float(unit[1].replace(",", "."))
            if unit[2] == "d":
                return _since_epoch(_SPREADSHEET_DAY_0 + timedelta(seconds=round(number * 86_400)))
            return _from_number(number / 1000 if unit[2] == "ms" else number)
        if exponent := _EXPONENT.fullmatch(text):
            if float(text) >= _YEAR_2000 and len(exponent[1] or "") < 9:
                raise UserError(f"sent_at {text} was rounded by a spreadsheet: save it as text")
            return _from_number(float(text))
        grouped = _GROUPED.fullmatch(text)
        if _COMMA_DECIMAL.fullmatch(text):
            if grouped and not decimal_comma:
                raise UserError(f"sent_at {text} could have a decimal or a thousands comma")
            return self._from_bare(float(re.sub("[. ]", "", text).replace(",", ".")))
        if grouped or (_NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text)):
            return self._from_bare(float(re.sub("[, ]", "", text)))
        return self._from_date(text)

    def _from_date(self, text: str) -> int:
        from dateutil.parser import parse

        spelled = _ZONE_NOISE.sub("", _DAY_AND_MONTH.sub(self._year_first, text))
        # What the text leaves out comes from the default, so two defaults show what that is.
        one, other = (parse(spelled, default=day, tzinfos=_offset) for day in _DEFAULTS)
        if one == other:
            return _since_epoch(one)
        # A spreadsheet saves the clock 00:00:21 as 12:00:21 AM.
        if ":" in text and (one.date(), other.date()) == tuple(day.date() for day in _DEFAULTS):
            return int((one.replace(tzinfo=None) - _DEFAULTS[0]) // _MILLISECOND)
        raise ValueError(text)

    def _year_first(self, date: re.Match[str]) -> str:
        first, second, year = int(date[1]), int(date[3]), int(date[4])
        if self._date_order == "ymd":
            raise UserError(f"in sent_at {date[0]} the year should come first")
        if self._date_order is None and first != second:
            if first > 12 or (date[2] == "." and second <= 12):
                self._date_order = "dmy"
            elif second > 12:
                self._date_order = "mdy"
            else:
                raise OptionNeededError(
                    f"in sent_at {date[0]} the day or the month could come first: "
                    "add --date-order dmy or --date-order mdy"
                )
        day, month = (first, second) if self._date_order == "dmy" else (second, first)
        return datetime(year if year > 99 else 2000 + year, month, day).date().isoformat()


def _from_number(number: float) -> int:
    if abs(number) * 1000 <= MAX_CLOCK_MS:
        return round(number * 1000)
    # Between 2000 and 2286, the size of an epoch time gives away its unit.
    for per_second in (1, 10**3, 10**6, 10**9):
        if _YEAR_2000 <= number / per_second < 10**10:
            return round(number * 1000 / per_second)
    raise UserError(
        f"sent_at {number:.15g} is neither an epoch time since 2000 nor a match clock in seconds; "
        "for a clock in milliseconds add --column 'sent_at={HEADER}ms'"
    )


def _since_epoch(moment: datetime) -> int:
    if moment.year < 2000:
        raise UserError(f"sent_at {moment.date()} is before the year 2000")
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND


def _offset(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise UserError(f"the time zone {name} is ambiguous: write an offset such as -05:00")
    return offset
