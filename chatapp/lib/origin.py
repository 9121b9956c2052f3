"""The address at which people reach this Sayso."""

from django.conf import settings
from django.http import HttpRequest


def origin_of(request: HttpRequest) -> str:
    """Behind a proxy the request knows neither the public host nor that it came by https."""
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def link_to(path: str) -> str:
    """For what leaves Sayso, such as mail, where no request's Host header may have a say."""
    return f"{settings.PUBLIC_URL or settings.SERVED_URL}{path}"
