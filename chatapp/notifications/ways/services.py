"""Slack, Teams, ntfy and the other services that Apprise reaches."""

import re
from bisect import bisect_right
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from django.core.exceptions import ValidationError
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from chatapp.notifications.ways import Message, Undelivered

if TYPE_CHECKING:
    from apprise import Apprise

AROUND_TITLE = 16  # characters of markup that Apprise puts between a title and a body that it joins
_BRACKETS = str.maketrans("<>", "‹›")
_WRITTEN = re.compile(r"\s*(?P<scheme>\w+)://(?:[^/?]*@)?(?P<host>[^/?]*)")


def check(url: str, secret: str) -> None:
    if secret:
        raise ValidationError({"secret": _("Only a webhook has a secret. An Apprise URL holds its own.")})
    if not url.isprintable() or len(_client(url)) != 1:
        words = _("Apprise cannot use this. Give one URL, such as ntfys://HOST/TOPIC or a Slack or Teams webhook's.")
        raise ValidationError({"url": words})
    if problem := _why_misdirected(url, _client(url)[0]):
        raise ValidationError({"url": problem})


def _why_misdirected(url: str, service: Any) -> str:
    """If a part of the URL is missing, Apprise takes its host for a topic or a token of the public service."""
    if service.host or getattr(service, "mode", None) not in ("cloud", "official"):
        return ""
    written = _WRITTEN.match(url)
    scheme, host = (written["scheme"].lower(), unquote(written["host"]).lower()) if written else ("", "")
    if scheme in ("http", "https") or host == "ntfy.sh":  # This is the public service's own address.
        return ""
    may_be_a_host = "." in host or ":" in host
    if service.service_name != "ntfy" and may_be_a_host:
        return _("Apprise would send this to the public service, and not to your host. Add the token after the host.")
    if service.service_name == "ntfy" and (may_be_a_host or not re.search(r"(?i)[?&]mode=cloud\b", url)):
        return _(
            "Apprise would send this to the public ntfy.sh. Write ntfys://HOST/TOPIC for your own server, "
            "or ntfys://ntfy.sh/TOPIC for the public one."
        )
    return ""


def _client(url: str) -> "Apprise":
    import apprise  # slow to load, and most processes never need it

    asset = apprise.AppriseAsset(
        app_id="Sayso",
        app_desc="Sayso",
        image_url_mask="",  # its icons would be fetched from GitHub
        image_url_logo="",
        http_redirects=False,
        # Either of these would move the request to a pool of threads that all channels share.
        async_mode=False,
        service_timeout=0,
    )
    return apprise.Apprise(url, asset=asset)


def send(message: Message, url: str) -> None:
    from chatapp.lib.outbound import sessions

    client = _client(url)
    if problem := _why_misdirected(url, client[0]):  # An earlier release may have stored it.
        raise Undelivered(problem)
    # Apprise escapes a plain body for each service's markup, but not always a title.
    title = re.sub(r"[*~`\[\]|]", " ", _inert(message.title))
    title, body = _fit(client[0], title, _inert(message.text), message.link)
    with sessions.imposed() as failures:
        result = client.notify(title=title, body=body, body_format=_format(client[0]))
    if not result:
        raise Undelivered(_in_words(" ".join(entry.message for entry in result.logs()), repr(failures)))


def _format(service: Any) -> str:
    """For a service that takes only Markdown, as Teams does, Apprise would escape the link with the rest."""
    return "markdown" if service.notify_format == "markdown" else "text"


def _body(service: Any, text: str, link: str) -> str:
    from apprise.conversion import text_to_markdown

    parts = [text, link]
    if _format(service) == "markdown":
        lines = [text_to_markdown(line.strip()) for line in text.splitlines() if line]  # type: ignore[no-untyped-call]
        parts = [*lines, f"[Open in Sayso]({link})"]
    body = "\n\n".join(parts)
    if 0 < service.body_max_line_count <= body.count("\n") + 1:  # The title may take one more.
        return " ".join(body.split())
    return body


def _fit(service: Any, title: str, text: str, link: str) -> tuple[str, str]:
    """A title and a body that the service takes whole. It would cut the end, which is the link."""
    from apprise.conversion import convert_between

    room = service.body_maxlen
    if service.title_maxlen <= 0 or service.overflow_amalgamate_title:  # The title counts as part of the body.
        title = Truncator(title).chars((room - len(link) - AROUND_TITLE) // 2)
        room -= len(title) + AROUND_TITLE
    ours = _format(service)
    theirs = service.resolve_format(ours)

    def size_as_sent(length: int) -> int:
        body = _body(service, Truncator(text).chars(length), link)
        return len(service.dialect_convert(convert_between(ours, theirs, body), theirs))  # type: ignore[no-untyped-call]

    longest = bisect_right(range(len(text) + 1), room, key=size_as_sent) - 1
    return title, _body(service, Truncator(text).chars(longest), link)


def _inert(text: str) -> str:
    """Services find mentions even in plain text: <!channel>, <at>name</at>, @everyone."""
    return re.sub(r"(?<![A-Za-z0-9])@|@(?=everyone|here)", "＠", text.translate(_BRACKETS))


def _in_words(log: str, failures: str) -> str:
    """Apprise's own words can quote the address."""
    if status := re.search(r"\berror=(\d{3,5})\b", log):
        return f"The service answered with error {status[1]}."
    if "CERTIFICATE_VERIFY_FAILED" in failures:
        return "The service's certificate is not trusted."
    if "ProxyError" in failures or "SOCKS" in failures:
        return "The proxy made no connection to the service."
    if "connection error" in log.lower():
        return "The service could not be reached, or did not answer in time."
    return "The service did not take the notice. Check the URL with the apprise command."
