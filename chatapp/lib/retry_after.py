import math
import time
from collections.abc import Mapping

from django.utils.http import parse_http_date_safe


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply asks us to wait. OpenAI and Azure also give them in milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if 0 <= seconds < math.inf:
            return seconds
    date = parse_http_date_safe(headers.get("retry-after", ""))
    return None if date is None else max(date - time.time(), 0)
