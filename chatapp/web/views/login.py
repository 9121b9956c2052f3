"""Signing in and out, with a password or single sign-on. Also new passwords, and the first admin's set-up link."""

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect

from chatapp.accounts import actions, links, passwords, two_factor
from chatapp.accounts.models import User
from chatapp.providers.models import ChatModel
from chatapp.web import resent_forms, sessions
from chatapp.web.forms.accounts import FirstAdminForm, ForgottenForm, PasswordChangeForm, SignInForm, check_password
from chatapp.web.requests import Request, posted, saved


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


@login_not_required
@require_GET
def begin_sso(request: HttpRequest) -> HttpResponse:
    """Reached by a link, since the content security policy lets no form lead to another site."""
    from chatapp.web import oidc  # Only those with single sign-on should pay for its libraries' memory.

    return oidc.leave(request, "login", next_url=sessions.own_page(request.GET.get("next", "")[:2000]))


@require_POST
def connect_sso(request: Request) -> HttpResponse:
    from chatapp.web import oidc

    oidc.configured()
    two_factor.check_proven(request.user)
    check_password(request, request.POST.get("password", ""))
    return HttpResponseClientRedirect(oidc.leave(request, "connect", data=request.user.pk)["Location"])


@login_not_required
@require_GET
def finish_sso(request: HttpRequest) -> HttpResponse:
    from chatapp.web import oidc

    return oidc.come_back(request)


def _say_done(request: HttpRequest, words: str) -> None:
    messages.success(request, words)
    resent_forms.say_if_resent(request, words)


@login_not_required
def ask_for_reset(request: HttpRequest) -> HttpResponse:
    form = ForgottenForm(request.POST if request.method == "POST" and settings.EMAIL_HOST else None)
    if saved(form, lambda: passwords.ask_for_link(form.cleaned_data["email"], sessions.address_of(request))):
        _say_done(request, _("If an account with a password has this address, a link is on its way to it."))
        return redirect("login")
    return render(request, "accounts/forgotten.html", {"form": form, "has_mail": bool(settings.EMAIL_HOST)})


@login_not_required
def reset_password(request: HttpRequest, pk: int, secret: str) -> HttpResponse:
    """It signs nobody in, so it is no way round an authenticator."""
    if not (user := passwords.holder_of(pk, secret)):
        return render(request, "accounts/dead_link.html", {"is_reset": True}, status=404)
    form = SetPasswordForm(user, posted(request))
    if saved(form, lambda: passwords.reset(form.save(commit=False), secret)):
        sessions.end(request)
        _say_done(request, _("Your password is changed. Sign in with it."))
        return redirect("login")
    return render(request, "accounts/reset.html", {"form": form, "username": user.username})


def change_password(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request)
    if form.is_valid():
        passwords.change(request.user, form.cleaned_data["new_password1"])
        update_session_auth_hash(request, request.user)
        _say_done(request, _("Your password is changed."))
        return redirect("new_chat")
    return render(request, "accounts/password.html", {"form": form})
