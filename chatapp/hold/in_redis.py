"""The note that several machines share. Each failure is an OSError, as a file's would be."""

from collections.abc import Callable
from functools import cache
from typing import Any

from django.conf import settings
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

WAIT_SECONDS = 0.5  # Each call waits this long while Redis is silent.


def update(name: str, replacement: Callable[[bytes | None], str]) -> None:
    def swap(pipeline: Any) -> None:
        if text := replacement(pipeline.get(name)):
            pipeline.multi()
            pipeline.set(name, text)

    try:
        _client(settings.REDIS_URL).transaction(swap, name)  # It begins again if another writer came between.
    except RedisError as error:
        raise OSError(f"Redis cannot be used: {error}") from error


def read(name: str) -> Any:
    try:
        return _client(settings.REDIS_URL).get(name)
    except RedisError as error:
        raise OSError(f"Redis cannot be used: {error}") from error


@cache
def _client(url: str) -> Redis:
    return Redis.from_url(
        url, retry=Retry(NoBackoff(), 0), socket_timeout=WAIT_SECONDS, socket_connect_timeout=WAIT_SECONDS
    )
