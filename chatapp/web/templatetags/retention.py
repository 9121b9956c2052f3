from django import template
from django.conf import settings

register = template.Library()


@register.inclusion_tag("history/retention.html")
def retention_note() -> dict[str, int]:
    return {"days": settings.RETENTION_DAYS}
