from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from chatapp.accounts import passwords
from chatapp.web import resent_forms, sessions
from chatapp.web.forms.accounts import ForgottenForm, PasswordChangeForm
from chatapp.web.requests import Request, posted, saved


def _say_done(request: HttpRequest, words: str) -> None:
    messages.success(request, words)
    resent_forms.say_if_resent(request, words)


@login_not_required
def forgotten(request: HttpRequest) -> HttpResponse:
    form = ForgottenForm(request.POST if request.method == "POST" and settings.EMAIL_HOST else None)
    if saved(form, lambda: passwords.ask_for_link(form.cleaned_data["email"], sessions.address_of(request))):
        _say_done(request, _("If an account with a password has this address, a link is on its way to it."))
        return redirect("login")
    return render(request, "accounts/forgotten.html", {"form": form, "has_mail": bool(settings.EMAIL_HOST)})


@login_not_required
def reset(request: HttpRequest, pk: int, secret: str) -> HttpResponse:
    """It signs nobody in, so it is no way round an authenticator."""
    if not (user := passwords.holder_of(pk, secret)):
        return render(request, "accounts/dead_link.html", {"is_reset": True}, status=404)
    form = SetPasswordForm(user, posted(request))
    if saved(form, lambda: passwords.reset(form.save(commit=False), secret)):
        sessions.end(request)
        _say_done(request, _("Your password is changed. Sign in with it."))
        return redirect("login")
    return render(request, "accounts/reset.html", {"form": form, "username": user.username})


def change(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request)
    if form.is_valid():
        passwords.change(request.user, form.cleaned_data["new_password1"])
        update_session_auth_hash(request, request.user)
        _say_done(request, _("Your password is changed."))
        return redirect("new_chat")
    return render(request, "accounts/password.html", {"form": form})
