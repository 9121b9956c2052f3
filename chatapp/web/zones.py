"""The browser's time zone. static/js/zone.js puts it in a cookie, which pages and the socket both read."""

import zoneinfo
from collections.abc import Mapping
from functools import cache

from django.utils import timezone

COOKIE = "sayso_zone"
_known = cache(zoneinfo.available_timezones)


def activate(cookies: Mapping[str, str]) -> None:
    """For the rest of this request or socket. Without a zone that we know, times are in UTC."""
    name = cookies.get(COOKIE)
    timezone.activate(name if name and name in _known() else "UTC")
