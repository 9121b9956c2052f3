"""Slack, Teams, ntfy and the other services that Apprise reaches."""

import re
from typing import TYPE_CHECKING

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from chatapp.notifications.ways import Message, Undelivered

if TYPE_CHECKING:
    from apprise import Apprise

_BRACKETS = str.maketrans("<>", "‹›")


def check(url: str, secret: str) -> None:
    if secret:
        raise ValidationError({"secret": _("Only a webhook has a secret. An Apprise URL holds its own.")})
    if not url.isprintable() or len(_client(url)) != 1:
        raise ValidationError(
            {
                "url": _(
                    "Apprise cannot use this. Give one URL, such as ntfys://HOST/TOPIC or a Slack or Teams webhook's."
                )
            }
        )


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
    from apprise.conversion import text_to_markdown

    # Apprise escapes a plain body for each service's markup, but not always a title.
    title = re.sub(r"[*~`\[\]|]", " ", _inert(message.title))
    client, text = _client(url), _inert(message.text)
    body, body_format = f"{text}\n\n{message.link}", "text"
    if client[0].notify_format == "markdown":  # as for Teams, where the link would be escaped with the rest
        lines = [text_to_markdown(line.strip()) for line in text.splitlines() if line]  # type: ignore[no-untyped-call]
        body, body_format = "\n\n".join([*lines, f"[Open in Sayso]({message.link})"]), "markdown"
    result = client.notify(title=title, body=body, body_format=body_format)
    if not result:
        raise Undelivered(_in_words(" ".join(entry.message for entry in result.logs())))


def _inert(text: str) -> str:
    """Services find mentions even in plain text: <!channel>, <at>name</at>, @everyone."""
    return re.sub(r"(?<![A-Za-z0-9])@|@(?=everyone|here)", "＠", text.translate(_BRACKETS))


def _in_words(log: str) -> str:
    """Apprise's own words can quote the address."""
    if status := re.search(r"\berror=(\d{3,5})\b", log):
        return f"The service answered with error {status[1]}."
    if "connection error" in log.lower():
        return "The service could not be reached, or did not answer in time."
    return "The service did not take the notice. Check the URL with the apprise command."
