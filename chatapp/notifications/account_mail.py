"""Mail about a person's account. It holds a secret link, so it is never stored in the outbox that admins read."""

import logging

from asgiref.sync import sync_to_async
from django.urls import reverse

from chatapp.accounts import invitations, passwords
from chatapp.accounts.models import User
from chatapp.lib.origin import link_to
from chatapp.lib.threads import in_thread
from chatapp.notifications.ways import Undelivered, mail

logger = logging.getLogger(__name__)


def send_invitation(email: str, link: str, admin: User) -> None:
    """Raises Undelivered."""
    body = (
        f"{admin.username} has invited you to Sayso. Choose a user name and a password here:\n\n{link}\n\n"
        f"The link works once, for {invitations.LIFE.days} days.\n"
    )
    mail.send(email, "You are invited", body)


def send_confirmation(email: str, link: str, user: User) -> bool:
    """Whether it was sent. What the mail server said goes to the log, as this person may be no admin."""
    body = (
        f"The Sayso account “{user.username}” gave this address as its own. If that is you, confirm it here:\n\n"
        f"{link}\n\nThe link works once, for a day. If it was not you, you need do nothing.\n"
    )
    try:
        mail.send(email, "Confirm your address", body)
    except Undelivered as problem:
        logger.warning("user=%s was not sent a link to confirm their address: %a", user.pk, str(problem))
        return False
    return True


async def send_reset_link(user_id: str) -> None:
    if not (user := await in_thread(User.objects.active_people().filter(pk=int(user_id)).first)):
        return
    link = link_to(reverse("reset_password", args=[user.pk, passwords.link_secret(user)]))
    body = (
        f"Someone asked for a new password for the Sayso account “{user.username}”. Choose one here:\n\n{link}\n\n"
        "The link works once, for an hour. If you did not ask for it, you need do nothing.\n"
    )
    try:
        await sync_to_async(mail.send, thread_sensitive=False)(user.email, "Set a new password", body)
    except Undelivered as problem:
        logger.warning("user=%s was not sent a link to reset their password: %a", user.pk, str(problem))
