from datetime import timedelta

import pytimeparse2


def parse(text: str) -> timedelta:
    """Read "24h", "30 min" or "2 days". Raises ValueError; a bare number or "1:30" could mean several things."""
    try:
        seconds = pytimeparse2.parse(text) if text.rstrip()[-1:].isalpha() else None
        if isinstance(seconds, int | float):
            return timedelta(seconds=seconds)
    except OverflowError:
        pass
    raise ValueError("Give a length of time with its unit, such as 30m, 24h or 7d.")


def spell(duration: timedelta) -> str:
    """The inverse of `parse`."""
    seconds = int(duration.total_seconds())
    if seconds > 86400 and not seconds % 86400:
        return f"{seconds // 86400} days"
    size, unit = next(pair for pair in ((3600, "h"), (60, "min"), (1, "s")) if not seconds % pair[0])
    return f"{seconds // size} {unit}"
