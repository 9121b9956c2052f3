import smtplib
from email.utils import parseaddr
from uuid import uuid4

from django.conf import settings
from django.core.mail import EmailMessage, get_connection

from chatapp.lib.scrub import Scrubber
from chatapp.notifications.ways import TIMEOUT, Undelivered


def send(address: str, title: str, body: str, message_id: str = "") -> None:
    """Give an id if the mail may be sent again."""
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2].encode("idna").decode()
    mail = EmailMessage(
        subject=f"[Sayso] {title}".replace("=?", "= ?"),  # a mail reader would decode =?...?=
        body=body,
        to=[address],
        headers={"Message-ID": f"<{message_id or uuid4().hex}@{domain}>", "Auto-Submitted": "auto-generated"},
    )
    connection = get_connection(timeout=TIMEOUT)
    try:
        connection.open()
        connection.send_messages([mail])
    except smtplib.SMTPRecipientsRefused as error:
        [(code, words)] = error.recipients.values()
        raise Undelivered(_answer(code, words), is_final=code >= 500) from None
    except smtplib.SMTPResponseException as error:
        raise Undelivered(_answer(error.smtp_code, error.smtp_error)) from None
    except OSError as error:
        raise Undelivered(f"The mail server could not be used: {_harmless(error.strerror or str(error))}") from None
    finally:
        connection.fail_silently = True  # a mail that was accepted must not be sent again over a failed goodbye
        connection.close()


def _answer(code: int, words: bytes | str) -> str:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    return f"The mail server answered {code}: {_harmless(text)}"


def _harmless(text: str) -> str:
    return Scrubber([settings.EMAIL_HOST_PASSWORD]).text(text)[:300]
