"""The certificates that providers and webhooks are checked against."""

import ssl
from functools import cache

import httpx


@cache
def trusted() -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    context.load_default_certs()  # httpx leaves out the system's store, where a company installs its own CA
    return context
