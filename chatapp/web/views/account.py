"""A person's own account page, and their API tokens."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.accounts import actions, names, own_emails, two_factor
from chatapp.accounts.models import EmailClaim, SecondFactor
from chatapp.web.forms.accounts import TokenForm
from chatapp.web.forms.reading import showing_refusals
from chatapp.web.requests import Request, posted
from chatapp.web.views import shown_once


@require_safe
def show(request: Request) -> HttpResponse:
    claim = EmailClaim.objects.filter(user=request.user).first()
    context = {
        "claim": claim,
        "claim_signs_in": claim and names.username_for(claim.address) == request.user.username,
        "why_email_is_fixed": own_emails.why_fixed(request.user),
        "has_mail": bool(settings.EMAIL_HOST),
        "factor": SecondFactor.objects.filter(user=request.user).first(),
        "is_proven": two_factor.is_proven(request.user),
        "is_required": two_factor.is_required(),
        "sso": settings.OIDC and settings.OIDC.name,
        "is_connected": request.user.has_sign_on,
        "tokens": request.user.tokens.all(),
    }
    return render(request, "accounts/account.html", context)


def new_token(request: Request) -> HttpResponse:
    form = TokenForm(posted(request))
    if form.is_valid():
        with showing_refusals(form):
            secret = actions.create_own_token(request.user, **form.cleaned_data)
            return shown_once.hand_over(request, "token", secret=secret)
    return render(request, "accounts/token.html", {"form": form})


@require_POST
def revoke_token(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=pk)
    actions.revoke_token(token, request.user)
    messages.success(request, _("“%(name)s” no longer works.") % {"name": token.name})
    return redirect("account")
