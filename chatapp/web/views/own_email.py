"""Giving, changing and confirming one's own email address."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from chatapp.accounts import own_emails
from chatapp.lib.errors import Refused
from chatapp.lib.origin import link_to
from chatapp.notifications import letters
from chatapp.web.forms.accounts import OwnEmailForm
from chatapp.web.requests import Request


def change(request: Request) -> HttpResponse:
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
    elif letters.send_confirmation(address, link_to(reverse("confirm_email", args=[secret])), request.user):
        messages.success(request, _("A link is on its way to %(email)s. Open it to confirm.") % {"email": address})
    else:
        messages.error(request, _("The mail to confirm the address could not be sent. Check it, or ask an admin."))


def confirm(request: Request, secret: str) -> HttpResponse:
    """It takes a click, because mail scanners and previews open links too."""
    claim = own_emails.find_claim(request.user, secret)
    if not claim:
        return render(request, "accounts/confirm_email.html", status=404)
    if request.method != "POST":
        return render(request, "accounts/confirm_email.html", {"claim": claim})
    own_emails.confirm(request.user, secret)
    messages.success(request, _("%(email)s is your address now.") % {"email": claim.address})
    return redirect("account")
