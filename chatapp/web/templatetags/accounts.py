from django import template

from chatapp.accounts import two_factor
from chatapp.accounts.models import User
from chatapp.policy.models import Rule

register = template.Library()


@register.inclusion_tag("accounts/reviewer_notice.html")
def reviewer_notice(user: User) -> dict[str, str]:
    reason = two_factor.why_not_review(user)
    return {"reason": reason if reason and Rule.objects.filter(reviewers__user=user).exists() else ""}
