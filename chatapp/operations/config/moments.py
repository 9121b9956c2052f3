"""The `at` of a test."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from chatapp.lib import durations

FORMS = "Give a time such as 2027-01-04 09:30, which is in UTC, or 2027-01-04 09:30 Europe/Berlin."
LONGEST_AGO = timedelta(days=3650)

_AGO = re.compile(r"(?i)-\s*(?P<signed>.+)|(?P<worded>.+) (ago|before|earlier)")
_ZONE = re.compile(r"(?P<time>.*\d) ?(?P<zone>[A-Za-z]{2}[A-Za-z0-9_/+-]*)")


def read_moment(text: str) -> datetime:
    """Raises ValueError. Only the year can come first, since 01/02/2027 has two readings."""
    text, zone = " ".join(text.split()), None
    if named := _ZONE.fullmatch(text):
        if named["zone"].lower() not in _zones():
            raise ValueError(f"“{named['zone']}” is not the name of a time zone. {FORMS}")
        text, zone = named["time"], ZoneInfo(_zones()[named["zone"].lower()])
    text = re.sub(r"(?<=[-/ T])(\d)(?=[-/ T:]|$)", r"0\1", text.upper()).replace("/", "-")
    try:
        moment = datetime.fromisoformat(re.sub(r" (?=[-+Z])", "", text))
    except ValueError:
        raise ValueError(FORMS) from None
    if (zone and moment.tzinfo) or not 1970 <= moment.year <= 9000:
        raise ValueError(FORMS)
    return moment.replace(tzinfo=moment.tzinfo or zone or UTC).astimezone(UTC)


def read_earlier_moment(text: str) -> datetime | timedelta:
    """Also reads "2h ago", as how long before its test a call was made. Raises ValueError."""
    ago = _AGO.fullmatch(" ".join(text.split()))
    if not ago:
        try:
            return read_moment(text)
        except ValueError as error:
            raise ValueError(f"{error} Or say how long before the test, as in 2h ago.") from None
    length = durations.parse(ago["signed"] or ago["worded"])
    if not timedelta() <= length <= LONGEST_AGO:
        raise ValueError("Give a time within ten years before the test.")
    return length


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
