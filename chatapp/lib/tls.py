"""The certificates that every outbound connection is checked against: the public ones, the system's, and any named."""

import logging
import os
import ssl
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import certifi

# OpenSSL and requests let each of these replace the usual certificates. Here they add to them.
VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# A Python that brings its own OpenSSL, as conda's does, does not look where Debian and Red Hat keep their stores.
SYSTEM_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem")

logger = logging.getLogger(__name__)


@cache
def trusted() -> ssl.SSLContext:
    """All connections share it, so none may change it."""
    context: ssl.SSLContext
    if sys.platform in ("darwin", "win32"):  # Their stores are no files.
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        # Here truststore would read the store again at each handshake, and let SSL_CERT_FILE replace it.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # A company may hand out only its issuing CA.
    built_in = ssl.get_default_verify_paths()
    usual = [certifi.where(), built_in.openssl_cafile, built_in.openssl_capath, *SYSTEM_BUNDLES]
    for path in {Path(each).resolve() for each in usual}:
        with suppress(OSError):  # No machine has them all.
            _load(context, path)
    for problem in add_named(context):
        logger.warning(problem)
    return context


def add_named(context: ssl.SSLContext) -> list[str]:
    """Returns what is wrong with the variables."""
    problems = []
    named = {entry: name for name in VARIABLES for entry in os.environ.get(name, "").split(os.pathsep) if entry}
    for entry, name in named.items():
        try:
            _load(context, Path(entry).expanduser())
        except (ssl.SSLError, ValueError):
            problems.append(f"{name} names {entry}, which holds no certificate.")
        except OSError as error:
            problems.append(f"{name} names {entry}, which cannot be read: {error.strerror}.")
    return problems


def _load(context: ssl.SSLContext, path: Path) -> None:
    if path.is_dir():
        context.load_verify_locations(capath=path)
    elif b"-----BEGIN" in path.read_bytes():
        context.load_verify_locations(cafile=path)
    else:
        context.load_verify_locations(cadata=path.read_bytes())  # DER, which Windows exports by default
