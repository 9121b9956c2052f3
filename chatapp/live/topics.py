"""The names of the topics, and the kinds of event on each.

Any listener can also hear `missed`: events from other processes may have been lost, so it should read the database.
"""

EVERYONE = "everyone"  # account: another process changed people, servers or rules
STOPPING = "stopping"  # stopping: this process is about to end
MODELS = "models"  # models: a provider's state changed


def user(pk: object) -> str:
    """chats: their list changed. calls: a call that they asked for changed. account: their rights may have changed.

    sidebar: only the order or the marks of their chats changed. notices: there is a browser notice for them.
    """
    return f"user.{pk}"


def group(pk: object) -> str:
    """calls: a call that this group reviews changed."""
    return f"group.{pk}"


def conversation(pk: object) -> str:
    """turn: one turn changed. frame: more streamed text. shared: its readers' pages are out of date."""
    return f"conversation.{pk}"


def has_frames(topic: str) -> bool:
    return topic.startswith(conversation(""))


def turn(pk: object) -> str:
    """To whoever streams this turn. stop: the user pressed Stop. resend: a page needs the text so far."""
    return f"turn.{pk}"


def session(holder: str) -> str:
    """To the connection that holds a server's session. released: the session has ended, or another has it now."""
    return f"session.{holder}"


def text(pk: object) -> str:
    """To whoever follows this turn by the API. text: more was saved of a `response`, from character `start` on."""
    return f"text.{pk}"


def call(pk: object) -> str:
    """To whoever sends this call. answered: its server's question is. cancel: its requester pressed Cancel."""
    return f"call.{pk}"


def agent(pk: object) -> str:
    """To the requests that this agent has open. revoked: its token is. cancel: it has cancelled this `request`.

    changed: this `call` has this `state`. progress: the server of this `call` has reported `done`, `total` and `words`.
    """
    return f"agent.{pk}"
