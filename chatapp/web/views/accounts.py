from django.contrib import messages
from django.contrib.auth import login, logout, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import LoginView, redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from chatapp.accounts import actions, links
from chatapp.providers.models import ChatModel
from chatapp.web.forms.accounts import FirstAdminForm, SignInForm
from chatapp.web.requests import Request

sign_in = LoginView.as_view(
    template_name="accounts/sign_in.html", form_class=SignInForm, redirect_authenticated_user=True
)


@login_not_required
def admin_sign_in(request: HttpRequest) -> HttpResponse:
    """The admin has no sign-in of its own."""
    if request.user.is_authenticated:
        raise PermissionDenied
    return redirect_to_login(request.GET.get("next", "/admin/"))


@require_POST
def sign_out(request: Request) -> HttpResponse:
    user = request.user
    logout(request)
    actions.recheck_account(user)
    return redirect("login")


def change_password(request: Request) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        form.save(commit=False)
        actions.save_user(request.user, None, request.user)
        update_session_auth_hash(request, request.user)
        messages.success(request, "Your password is changed.")
        return redirect("new_chat")
    return render(request, "accounts/password.html", {"form": form})


@login_not_required
def set_up(request: HttpRequest, secret: str) -> HttpResponse:
    if not links.is_valid("setup", secret) or actions.has_admin():
        raise Http404
    form = FirstAdminForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        user = form.save(commit=False)
        actions.create_first_admin(user)
        login(request, user)
        return redirect("new_chat" if ChatModel.objects.exists() else "connect_model")
    return render(request, "accounts/setup.html", {"form": form})
