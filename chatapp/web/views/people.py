"""Invitations, and what admins require of reviewers."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import Group
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from chatapp.accounts import actions, invitations, two_factor
from chatapp.accounts.models import Invitation, SecondFactor, User
from chatapp.lib import locks
from chatapp.lib.origin import link_to
from chatapp.notifications import account_mail
from chatapp.notifications.ways import Undelivered
from chatapp.policy.reviewers import all_reviewers
from chatapp.web import resent_forms, sessions
from chatapp.web.forms.accounts import InvitationForm, NewAccountForm
from chatapp.web.requests import Request, posted, require_admin, saved, showing_refusals
from chatapp.web.views import shown_once

MOST_ACCOUNTS = 50


def show(request: Request) -> HttpResponse:
    require_admin(request)
    form = InvitationForm(request)
    if form.is_valid():
        with showing_refusals(form):
            return _hand_over(request, form.cleaned_data["email"], _invite(form, request.user))
    active = User.objects.active_people().order_by("username")
    everyone = User.objects.order_by("-is_active", "username").select_related("manager").prefetch_related("groups")
    accounts = list(everyone[: MOST_ACCOUNTS + 1])
    reviewers = all_reviewers().order_by("username")
    context = {
        "form": form,
        "accounts": accounts[:MOST_ACCOUNTS],
        "has_more_accounts": len(accounts) > MOST_ACCOUNTS,
        "groups": Group.objects.order_by("name").prefetch_related(Prefetch("user_set", active, to_attr="members")),
        "has_mail": bool(settings.EMAIL_HOST),
        "invitations": Invitation.objects.open().prefetch_related("groups", "invited_by"),
        "is_required": two_factor.is_required(),
        "without_factor": reviewers.exclude(pk__in=SecondFactor.objects.values("user")),
    }
    return render(request, "accounts/people.html", context)


@locks.policy()
def _invite(form: InvitationForm, admin: User) -> str:
    """In one transaction, so that an invitation that is refused leaves no new group behind."""
    groups = list(form.cleaned_data.get("groups", []))
    if name := form.cleaned_data["new_group"]:
        groups.append(actions.ensure_group(name, admin))
    return invitations.invite(form.cleaned_data["email"], list(dict.fromkeys(groups)), admin)


def _hand_over(request: Request, email: str, secret: str) -> HttpResponse:
    link, problem = link_to(reverse("join", args=[secret])), ""
    if email and settings.EMAIL_HOST:
        try:
            account_mail.send_invitation(email, link, request.user)
            messages.success(request, _("The invitation was sent to %(email)s.") % {"email": email})
            return redirect("people")
        except Undelivered as undelivered:
            problem = str(undelivered)
    context = {"link": link, "email": email, "problem": problem, "days": invitations.LIFE.days}
    return shown_once.hand_over(request, "invitation", **context, has_address=bool(settings.PUBLIC_URL))


@require_POST
def revoke_invitation(request: Request, pk: int) -> HttpResponse:
    require_admin(request)
    actions.revoke_invitation(get_object_or_404(Invitation, pk=pk), request.user)
    messages.success(request, _("That link no longer works."))
    return redirect("people")


@require_POST
def require_second_factor(request: Request) -> HttpResponse:
    require_admin(request)
    two_factor.require_of_reviewers(request.POST.get("required") != "no", request.user)
    return redirect("people")


@login_not_required
def join(request: HttpRequest, secret: str) -> HttpResponse:
    if not (invitation := invitations.find(secret)):
        return render(request, "accounts/dead_link.html", status=404)
    form = NewAccountForm(posted(request), invitation=invitation)
    if saved(form, lambda: invitations.accept(secret, form.save(commit=False))):
        resent_forms.say_if_resent(request, _("Your account was created. Sign in with it."))
        return sessions.begin(request, form.instance)
    return render(request, "accounts/join.html", {"form": form, "invitation": invitation})
