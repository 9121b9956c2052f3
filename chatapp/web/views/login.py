"""Signing in to Sayso and out, and the first admin's set-up link."""

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from chatapp.accounts import actions, links
from chatapp.accounts.models import User
from chatapp.providers.models import ChatModel
from chatapp.web import resent_forms, sessions
from chatapp.web.forms.accounts import FirstAdminForm, SignInForm
from chatapp.web.requests import Request, posted


@login_not_required
@sensitive_post_parameters()
def sign_in(request: HttpRequest) -> HttpResponse:
    destination = sessions.own_page(request.POST.get("next") or request.GET.get("next", ""))
    if request.user.is_authenticated:
        return redirect(destination)
    form = SignInForm(request, posted(request))
    if form.is_valid():
        return sessions.begin(request, form.get_user(), destination)
    context = {"form": form, "next": destination, "sso": settings.OIDC and settings.OIDC.name}
    context["has_nobody"] = not settings.OIDC and not User.objects.exists()
    response = render(request, "accounts/sign_in.html", context)
    if form.refusal:
        response.status_code, response["Retry-After"] = form.refusal.status, form.refusal.retry_after
    return response


@login_not_required
def admin_sign_in(request: HttpRequest) -> HttpResponse:
    """The admin has no sign-in of its own."""
    if request.user.is_authenticated:
        raise PermissionDenied
    return redirect_to_login(request.GET.get("next", "/admin/"))


@require_POST
def sign_out(request: Request) -> HttpResponse:
    sessions.end(request)
    return redirect("login")


@login_not_required
def set_up(request: HttpRequest, secret: str) -> HttpResponse:
    if not links.is_valid("setup", secret) or actions.has_admin():
        raise Http404
    form = FirstAdminForm(posted(request))
    if form.is_valid():
        user = form.save(commit=False)
        actions.create_first_admin(user)
        resent_forms.say_if_resent(request, _("Your account was created. Sign in with it."))
        login(request, user)
        return redirect("new_chat" if ChatModel.objects.exists() else "connect_model")
    return render(request, "accounts/setup.html", {"form": form})
