"""The address at which people reach this Sayso."""

from django.conf import settings
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host


def origin_of(request: HttpRequest) -> str:
    """Behind a proxy the request knows neither the public host nor that it came by https."""
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def link_to(path: str) -> str:
    """For what leaves Sayso, such as mail, where no request's Host header may have a say."""
    return f"{settings.PUBLIC_URL or settings.SERVED_URL}{path}"


def is_own_origin(origin: str, host: str) -> bool:
    """Channels' own check ignores the port, which would let any other local web app read a user's chats."""
    if settings.PUBLIC_URL and origin == settings.PUBLIC_URL:
        return True
    return origin in (f"http://{host}", f"https://{host}") and validate_host(
        split_domain_port(host)[0], settings.ALLOWED_HOSTS
    )
