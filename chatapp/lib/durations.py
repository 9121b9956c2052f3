from contextlib import suppress
from datetime import timedelta

import pytimeparse2
from django.utils.translation import gettext as _


def parse(text: str) -> timedelta:
    """Read "24h", "30 min" or "2 days". Raises ValueError; a bare number or "1:30" could mean several things."""
    with suppress(OverflowError):
        seconds = pytimeparse2.parse(text) if text.rstrip()[-1:].isalpha() else None
        if isinstance(seconds, int | float):
            return timedelta(seconds=seconds)
    raise ValueError("Give a length of time with its unit, such as 30m, 24h or 7d.")


def spell(duration: timedelta) -> str:
    """The inverse of `parse`."""
    seconds = int(duration.total_seconds())
    if seconds > 86400 and not seconds % 86400:
        return f"{seconds // 86400} days"
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if not seconds % pair[0])
    return f"{seconds // size} {unit}"


def took(length: timedelta | None) -> str:
    """A measured time, rounded for reading."""
    if length is None:
        return "–"
    if (milliseconds := round(length.total_seconds() * 1000)) < 1000:
        return _("%(milliseconds)s ms") % {"milliseconds": milliseconds}
    if milliseconds < 59_950:
        return _("%(seconds)s s") % {"seconds": f"{milliseconds / 1000:.1f}"}
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    if minutes < 60:
        return _("%(minutes)s min %(seconds)s s") % {"minutes": minutes, "seconds": seconds}
    return _("%(hours)s h %(minutes)s min") % {"hours": minutes // 60, "minutes": minutes % 60}
