"""A person's own account: their API tokens, their email address, and the notices that they get."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from chatapp.accounts import names, own_emails, tokens, two_factor
from chatapp.accounts.models import EmailClaim, Scope, SecondFactor
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.lib.origin import link_to
from chatapp.notifications import account_mail
from chatapp.notifications import actions as notifications
from chatapp.notifications.models import Notice, Preference, SlackAccount
from chatapp.slack import linking
from chatapp.web.forms.accounts import OwnEmailForm, TokenForm
from chatapp.web.requests import Request, done, flashing_refusals, posted, showing_refusals
from chatapp.web.views import agents, shown_once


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
        "tokens": request.user.tokens.filter(client_id=""),
    }
    return render(request, "accounts/account.html", context)


def new_token(request: Request) -> HttpResponse:
    form = TokenForm(posted(request))
    if request.user.is_auditor:
        form.offer_only_reading()
    if form.is_valid():
        with showing_refusals(form):
            secret = tokens.create_own_token(request.user, **form.cleaned_data)
            if Scope.TOOLS in form.cleaned_data["scopes"]:
                return agents.show_token(request, secret)
            return shown_once.hand_over(request, "token", secret=secret)
    return render(request, "accounts/token.html", {"form": form})


@require_POST
def revoke_token(request: Request, pk: int) -> HttpResponse:
    token = get_object_or_404(request.user.tokens, pk=pk)
    tokens.revoke_token(token, request.user)
    messages.success(request, _("“%(name)s” no longer works.") % {"name": token.name})
    return redirect("account")


def change_email(request: Request) -> HttpResponse:
    form = OwnEmailForm(request)
    try:
        if form.is_valid():
            address = form.cleaned_data["email"]
            _follow_up(request, address, own_emails.change(request.user, address))
            return redirect("account")
    except ValidationError as error:
        form.add_error("email", error.messages)
    except Refused as refusal:
        form.add_error(None, str(refusal))
    return render(request, "accounts/email.html", {"form": form, "has_mail": bool(settings.EMAIL_HOST)})


def _follow_up(request: Request, address: str, secret: str) -> None:
    if not address:
        messages.success(request, _("Your account has no address now."))
    elif not secret:
        messages.success(request, _("The address is saved."))
    elif not settings.EMAIL_HOST:
        messages.success(request, _("Now ask an admin to confirm %(email)s.") % {"email": address})
    elif account_mail.send_confirmation(address, link_to(reverse("confirm_email", args=[secret])), request.user):
        messages.success(request, _("A link is on its way to %(email)s. Open it to confirm.") % {"email": address})
    else:
        messages.error(request, _("The mail to confirm the address could not be sent. Check it, or ask an admin."))


def confirm_email(request: Request, secret: str) -> HttpResponse:
    """It takes a click, because mail scanners and previews open links too."""
    claim = own_emails.find_claim(request.user, secret)
    if not claim:
        return render(request, "accounts/confirm_email.html", status=404)
    if request.method != "POST":
        return render(request, "accounts/confirm_email.html", {"claim": claim})
    own_emails.confirm(request.user, secret)
    messages.success(request, _("%(email)s is your address now.") % {"email": claim.address})
    return redirect("account")


@require_safe
def show_notices(request: Request) -> HttpResponse:
    context = {"choice": Preference.of(request.user), "mail_is_stuck": _is_stuck(request, Notice.Way.EMAIL)}
    if settings.SLACK and request.user.is_decider:
        context |= {
            "has_slack": True,
            "slack_account": SlackAccount.of(request.user),
            "slack_code": linking.open_code(request.user),
            "slack_is_stuck": _is_stuck(request, Notice.Way.SLACK),
        }
    return render(request, "notices/show.html", context)


def _is_stuck(request: Request, way: str) -> bool:
    last = Notice.objects.filter(user=request.user, way=way, attempts__gt=0).last()
    return last is not None and last.state in (Notice.State.QUEUED, Notice.State.FAILED)


@require_POST
@locks.transaction()
def choose_notices(request: Request) -> HttpResponse:
    """With `only`, the other switch stays as it is stored, whatever an old tab shows."""
    locks.requester(request.user.pk)
    stored = Preference.of(request.user)
    ways = {"browser": stored.browser, "email": stored.email}
    for way in ways:
        if request.POST.get("only", way) == way:
            ways[way] = way in request.POST
    notifications.save_preference(request.user, **ways)
    return done()


@require_POST
def test_email(request: Request) -> HttpResponse:
    with flashing_refusals(request):
        notifications.test_email(request.user)
        messages.success(request, _("A test is on its way to %(email)s.") % {"email": request.user.email})
    return redirect("notices")
