import base64
import secrets

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts import two_factor
from chatapp.accounts.models import SecondFactor, User
from chatapp.lib.digest import signature
from chatapp.web import resent_forms, sessions
from chatapp.web.forms.accounts import AuthenticatorForm, CodeForm
from chatapp.web.requests import Request, posted, showing_refusals
from chatapp.web.views import shown_once

SEED = "authenticator_seed"
PURPOSES = {
    "confirm": gettext_lazy("Confirm this browser"),
    "codes": gettext_lazy("Make new recovery codes"),
    "off": gettext_lazy("Turn off two-factor sign-in"),
}


def _ask(request: HttpRequest, user: User) -> tuple[CodeForm, SecondFactor | None]:
    form = CodeForm(posted(request))
    if form.is_valid():
        with showing_refusals(form):
            return form, two_factor.verify(user, form.cleaned_data["code"])
    return form, None


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    if not (user := sessions.awaited(request)):
        if sessions.HALFWAY in request.session:
            messages.error(request, _("That sign-in has lapsed. Start it again."))
        return redirect("login")
    form, factor = _ask(request, user)
    if not factor:
        return render(request, "accounts/code.html", {"form": form})
    if (left := len(factor.recovery_codes)) <= 3:
        messages.warning(
            request, _("Recovery codes left: %(left)s. Make new ones on your account page.") % {"left": left}
        )
    response = sessions.complete(request, factor)
    if factor.has_unseen_codes:  # the answer that led to them was lost
        return _show_codes(request, factor.recovery_codes)
    return response


def _show_codes(request: HttpRequest, codes: list[str]) -> HttpResponse:
    return shown_once.hand_over(request, "recovery-codes", codes="\n".join(codes))


def set_up(request: Request) -> HttpResponse:
    if two_factor.is_on(request.user):
        return redirect("account")
    # Sessions are not encrypted, so this one holds a seed that is useless without the server's key.
    seed = request.session.setdefault(SEED, secrets.token_hex())
    secret = base64.b32encode(bytes.fromhex(signature("authenticator", seed))[:20]).decode()
    form = AuthenticatorForm(request)
    if form.is_valid():
        with showing_refusals(form):
            factor = two_factor.turn_on(request.user, secret, form.cleaned_data["code"])
            del request.session[SEED]
            sessions.prove(request, factor)
            resent_forms.say_if_resent(request, _("Two-factor sign-in is on. Sign in to see your recovery codes."))
            return _show_codes(request, factor.recovery_codes)
    address = two_factor.totp(secret).get_provisioning_uri(request.user.username, "Sayso")
    import segno  # Few requests need it, and it takes memory.

    picture = segno.make(address).svg_inline(omitsize=True, light="white", svgclass="qr", title=_("QR code of the key"))
    key = " ".join(secret[start : start + 4] for start in range(0, len(secret), 4))
    return render(request, "accounts/authenticator.html", {"form": form, "picture": picture, "key": key})


def with_code(request: Request, purpose: str) -> HttpResponse:
    if not two_factor.is_on(request.user):
        return redirect("account")
    form, factor = _ask(request, request.user)
    if not factor:
        return render(request, "accounts/confirm.html", {"form": form, "title": PURPOSES[purpose]})
    sessions.prove(request, factor)
    if purpose == "codes":
        resent_forms.say_if_resent(request, _("You have new recovery codes. Sign in with your app to see them."))
        return _show_codes(request, two_factor.renew_recovery_codes(factor))
    if purpose == "off":
        two_factor.turn_off(request.user, request.user)
        resent_forms.say_if_resent(request, _("Two-factor sign-in is off."))
    return redirect("account")
