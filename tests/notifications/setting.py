"""What the tests of notices declare."""

import base64
import hmac

from django.utils import timezone

from chatapp.notifications.models import Notice

KEY = b"thirty-two-bytes-for-the-webhook"
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"
IN_THE_URL = "path-token-51c7"
ADDRESSES = [
    {"username": name, "email": f"{name}@example.com"}
    for name in ("support", "finance-1", "finance-2", "outsider", "admin")
]


def webhook(receiver, **fields):
    url = f"http://{receiver.host}/{IN_THE_URL}"
    return {"name": "Hook", "kind": "webhook", "url": url, "secret": SECRET, **fields}


def ntfy(receiver, **fields):
    return {"name": "Phones", "kind": "apprise", "url": f"ntfy://{receiver.host}/{IN_THE_URL}?mode=private", **fields}


def is_signed(post):
    """By the text of the Standard Webhooks specification, without the library that signed it."""
    signed = f"{post.headers['webhook-id']}.{post.headers['webhook-timestamp']}.".encode() + post.body
    is_fresh = abs(int(post.headers["webhook-timestamp"]) - timezone.now().timestamp()) < 300
    expected = f"v1,{base64.b64encode(hmac.digest(KEY, signed, 'sha256')).decode()}"
    return is_fresh and expected in post.headers["webhook-signature"].split()


def events(receiver):
    return [post.json["type"] for post in receiver.posts]


def skip_the_back_off(team):
    Notice.objects.filter(state="queued").update(due_at=timezone.now())
    team.sweep()
