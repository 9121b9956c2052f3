from typing import Any

from django import template

from chatapp.chats.assistants.starting import setup_for
from chatapp.chats.models import Assistant, Conversation

register = template.Library()


@register.simple_tag
def assistant_of(conversation: Conversation) -> Assistant | None:
    """None once it is deleted, or no longer shared with the chat's owner."""
    if not conversation.assistant_id:
        return None
    return Assistant.objects.visible_to(conversation.owner).filter(pk=conversation.assistant_id).first()


@register.inclusion_tag("assistants/welcome.html")
def empty_chat(conversation: Conversation) -> dict[str, Any]:
    assistant = assistant_of(conversation)
    return {"assistant": assistant, "gaps": setup_for(assistant, conversation.owner).gaps if assistant else []}
